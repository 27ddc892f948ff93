#pragma once

#include <optional>
#include <span>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

// Unknown without counters.
std::optional<KernelActivity> activity_of(const Account& account);

// The matmul kernels of the busiest GPU in the report of a best case. Throws Error if they have no counters.
CounterBaseline counter_baseline_of(const Report& best_case);

// States each GPU's activity as a share of the baseline's.
void compare_with(const CounterBaseline& baseline, Report& report);

}  // namespace gpuwhy
