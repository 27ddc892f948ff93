#include "analysis/findings/signs/kernel_counters.hpp"

#include <algorithm>

#include "analysis/counters/implied_cost.hpp"

namespace gpuwhy {

const KernelCounters* reliable_counters(const Work& work) {
  constexpr double kShortestCallNs = 10'000;
  constexpr double kLeastSmActive = 0.5;
  constexpr double kLeastConfidence = 0.5;
  const Part& main = work.parts[0];
  if (work.lane != Lane::compute || !main.counters || main.geometry == kNone) return nullptr;
  const KernelCounters& counters = *main.counters;
  const bool reliable = main.time_ns >= kShortestCallNs * main.calls &&
                        main.sm_active().value_or(1) >= kLeastSmActive &&
                        counters.confidence.value_or(1) >= kLeastConfidence;
  return reliable && work.kernel.tensor_cores != true && !uses_tensor_cores(counters) ? &counters : nullptr;
}

std::optional<double> instruction_load(const KernelCounters& counters) {
  return std::max(counters.issue_active, counters.fp64_active);
}

}  // namespace gpuwhy
