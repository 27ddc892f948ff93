// Hardware counters, held against the time in which they were counted.
#pragma once

#include <optional>

#include "import/core/sense/screen.hpp"
#include "model/recording.hpp"

namespace gpuwhy::sense {

// Rates that a GPU cannot reach even by the error of a counter. An unknown GPU has those that none can.
struct Ceilings {
  double flops_per_ns = 1e8;
  double dram_bytes_per_ns = 1e5;
};
Ceilings ceilings_of(const DeviceInfo& device);

// For one call, or the mean of several. A reader calls this before it takes a mean, which one wild value would spoil.
void check_call(KernelCounters& counters, std::optional<double> call_ns, const Ceilings& ceilings, Screen& screen);

// Sets both aside where a call's duration and cycles imply a clock that no GPU has, since either may be the wrong one.
void check_duration(std::optional<double>& call_ns, KernelCounters& counters, Screen& screen);

// The samples and the kernels' totals.
void check_counters(Gpu& gpu, Screen& screen);

}  // namespace gpuwhy::sense
