// Which of one rank's calls are which of another's. Their clocks may differ, and either may lack some calls.
#pragma once

#include <span>
#include <vector>

#include "analysis/collectives/traffic.hpp"

namespace gpuwhy {

// The calls of one row, in order of their ends.
using CallSeries = std::vector<Exchange*>;

// For each of `own`, its position in `other`, or kNone. Neither may be empty. Sizes may differ by the factor `leeway`.
std::vector<Index> pair_calls(const CallSeries& own, const CallSeries& other, double leeway);

}  // namespace gpuwhy
