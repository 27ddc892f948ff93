#pragma once

#include <cstddef>

#include "analysis/report.hpp"

namespace gpuwhy {

// That of the first finding on a ledger, else the busiest. The findings must be ranked.
std::size_t main_gpu_of(const Report& report);

// The rest of the report must be complete.
JobVerdict verdict_on(const Report& report);

}  // namespace gpuwhy
