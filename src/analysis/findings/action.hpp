// An action is one change that a person makes, such as padding a size from 50257 to 50304. It is a value, so that a
// script can apply it and two runs can compare it. The catalogue holds everything else that is known of it.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "analysis/calculators/gemm.hpp"
#include "analysis/collectives/row.hpp"

namespace gpuwhy {

// In the order of the catalogue's rows. The comments name the parameters.
// clang-format off
GPUWHY_NAMED_ENUM(ActionId,
  // The GPU is idle
  own_gpu, loader_workers /* Resize */, keep_allocator_cache, fixed_shapes, move_host_work, find_host_work,
  reduce_on_gpu, pin_memory, overlap_copies, no_synchronize, async_uploads, keep_values_on_gpu,
  cuda_graphs /* Resize, for an engine */,
  prepare_ahead, larger_batch, balance_ranks, overlap_collectives /* Parallelism */,
  more_microbatches /* Resize, if known */, interleave_stages, balance_stages, balance_experts, check_links,
  static_cache, grouped_experts, whole_sequence, no_anomaly_mode, jit, keep_data_on_gpu, prefetch_pages,
  // Kernels are slow
  autocast /* Dtype */, tf32 /* Tf32For */, narrow_activations, no_fp64, sdpa, fused_sdpa_backend,
  pad_dimension /* Resize, if known */, contiguous_operand, batch_matmuls, split_rows,
  fill_waves /* Reshape, if known */, coalesce, whole_warps /* Resize */, group_by_branch, less_accumulation,
  batch_requests /* Resize, for an engine */, quantize_weights, compile /* CompileScope */,
  library_kernel /* LibraryKernel */, fused_optimizer,
  channels_last, kv_cache, no_checkpointing, sparse_gradients, sparse_product, tune_matmuls, faster_attention,
  faster_experts, quantize_kv_cache, larger_chunks /* Resize */, mix_prefill,
  // From telemetry
  use_idle_instances, release_gpu, free_holder, find_waits, feed_gpu, relieve_cpus, find_small_kernels,
  check_power_supply, check_cooling, raise_power_limit /* Resize in watts, if known */, use_less_memory,
  expandable_segments,
  count);
// clang-format on

GPUWHY_NAMED_ENUM(Dtype, bfloat16, float16);
GPUWHY_NAMED_ENUM(Tf32For, matmuls, convolutions);
GPUWHY_NAMED_ENUM(CompileScope, model, model_and_loss);
GPUWHY_NAMED_ENUM(LibraryKernel, rms_norm, gelu, silu);

struct Resize {
  std::optional<std::int64_t> from;
  std::int64_t to = 0;

  bool operator==(const Resize&) const = default;
};

struct Reshape {
  GemmShape from;
  GemmShape to;

  bool operator==(const Reshape&) const = default;
};

struct Action {
  ActionId id{};
  std::variant<std::monostate, Dtype, Tf32For, CompileScope, LibraryKernel, Resize, Reshape, Parallelism> parameters;

  bool operator==(const Action&) const = default;
};

}  // namespace gpuwhy
