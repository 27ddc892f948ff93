// A job beside a best case: the counters of one that was recorded like it, or the results of `bench`.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

// The matmul kernels of the busiest GPU in the report of a best case. Throws Error if they have no counters.
CounterBaseline counter_baseline_of(const Report& best_case);

// Why the comparison is not a fair one.
Warnings doubts_about(const CounterBaseline& baseline, std::span<const GpuReport> gpus);

LayerComparison compare_with_layers(const LayerBaseline& baseline, const Account& account, const GpuReport& gpu);

// Why the comparison is not a fair one.
Warnings doubts_about(const LayerBaseline& baseline, std::span<const GpuReport> gpus);

struct ProfileNotes {
  std::string evidence;  // a clause to append: the measured ceilings that savings assume; empty without any
  Warnings warnings;     // of a profile that should not be trusted, or was named and not used
};

ProfileNotes profile_notes(std::span<const GpuReport> gpus, const std::optional<std::string>& named_profile);

}  // namespace gpuwhy
