#pragma once

#include "capture/nvidia/nvml/nvml.hpp"
#include "model/bench.hpp"

namespace gpuwhy::bench {

// NVML's view of the GPU that is being measured. Without NVML, every reading is empty.
class Monitor {
 public:
  // The shortest time over which activity is known.
  static constexpr Nanoseconds kPeriod = 125 * kMillisecond;

  // `own_contexts` is how many of the GPU's processes are ours. Adds a warning if NVML is missing or there are more.
  Monitor(BenchRun& run, int own_contexts);

  // Activity covers the time since it was last asked for.
  Reading read(bool activity);

 private:
  std::optional<NvmlGpu> gpu_;
};

}  // namespace gpuwhy::bench
