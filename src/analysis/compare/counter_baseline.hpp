// A job beside the counters of a best case that was recorded like it.
#pragma once

#include <span>

#include "analysis/report.hpp"

namespace gpuwhy {

// The matmul kernels of the busiest GPU in the report of a best case. Throws Error if they have no counters.
CounterBaseline counter_baseline_of(const Report& best_case);

// Why the comparison is not a fair one.
Warnings doubts_about(const CounterBaseline& baseline, std::span<const GpuReport> gpus);

}  // namespace gpuwhy
