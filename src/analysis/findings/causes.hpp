// Why a GPU lost time. Each cause has one rule, in the file of its name, and that name is its id in every output.
#pragma once

// The causes that kernels show, in the order in which their rules claim time: specific ones first.
#define GPUWHY_KERNEL_CAUSES(CAUSE) \
  CAUSE(time_slicing)               \
  CAUSE(no_requests)                \
  CAUSE(input_stall)                \
  CAUSE(exposed_copies)             \
  CAUSE(host_sync)                  \
  CAUSE(launch_bound)               \
  CAUSE(pipeline_bubble)            \
  CAUSE(uneven_stages)              \
  CAUSE(uneven_experts)             \
  CAUSE(slow_link)                  \
  CAUSE(straggler)                  \
  CAUSE(exposed_communication)      \
  CAUSE(no_tensor_cores)            \
  CAUSE(unfused_attention)          \
  CAUSE(misaligned_shapes)          \
  CAUSE(small_grid)                 \
  CAUSE(wave_quantization)          \
  CAUSE(uncoalesced)                \
  CAUSE(divergence)                 \
  CAUSE(decode_bound)               \
  CAUSE(kv_cache_bound)             \
  CAUSE(prefill_bound)              \
  CAUSE(fusion)                     \
  CAUSE(lower_precision)

// Those that telemetry shows.
#define GPUWHY_TELEMETRY_CAUSES(CAUSE) CAUSE(idle_gpu) CAUSE(false_busy) CAUSE(throttling) CAUSE(memory_pressure)

#include "base/named_enum.hpp"

namespace gpuwhy {

#define GPUWHY_ENUMERATOR(id) id,
GPUWHY_NAMED_ENUM(Cause, GPUWHY_KERNEL_CAUSES(GPUWHY_ENUMERATOR) GPUWHY_TELEMETRY_CAUSES(GPUWHY_ENUMERATOR));

}  // namespace gpuwhy
