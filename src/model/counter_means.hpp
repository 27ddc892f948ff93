#pragma once

#include <array>
#include <optional>

#include "model/counters.hpp"
#include "model/weighted_mean.hpp"

namespace gpuwhy {

// Combines the counters of several launches or kinds: shares by running time, amounts by calls. Each mean is over the
// calls for which that counter is known.
class CounterMeans {
 public:
  // Calls of unknown duration weigh as many nanoseconds as they took cycles, or else one each.
  void add(const KernelCounters& counters, double calls, std::optional<double> time_ns);
  // Unknown if no counter was.
  std::optional<KernelCounters> result() const;

 private:
  std::array<WeightedMean, 12> shares_;
  std::array<WeightedMean, 5> amounts_;
  std::array<double, kPrecisionCount> flops_by_precision_{};
  bool precision_assumed_ = false;
};

}  // namespace gpuwhy
