#pragma once

#include "bench/gpu.hpp"
#include "capture/nvidia/nvml/nvml.hpp"
#include "model/bench.hpp"

namespace gpuwhy::bench {

// NVML's view of the GPU that is being measured. Without NVML, every reading is empty.
class Monitor {
 public:
  // The shortest time over which activity is known.
  static constexpr Nanoseconds kPeriod = 125 * kMillisecond;

  // Describes the GPU in `run`, with a warning if NVML is missing or the GPU has more processes than `own_contexts`.
  Monitor(BenchRun& run, const Card& card, int own_contexts);

  // Activity covers the time since it was last asked for.
  Reading read(bool activity);

 private:
  std::optional<NvmlGpu> gpu_;
};

}  // namespace gpuwhy::bench
