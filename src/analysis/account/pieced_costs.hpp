// The costs of an engine's attention and experts, from the step's lengths and the operators around them.
#pragma once

#include <vector>

#include "analysis/account/operators.hpp"
#include "analysis/timeline/window.hpp"

namespace gpuwhy {

// Kernels that do one piece of work together.
struct PiecedCall {
  std::vector<Index> positions;  // in the timeline
  OpCost cost;
  // Calls are summed only with those of the same phase and batch, as their costs differ.
  std::pair<Phase, std::int64_t> group;
};

// `matches` are by position. Kernels whose operator has a cost of its own are in none.
std::vector<PiecedCall> pieced_calls(const Timeline& timeline, const Window& window, const OperatorFinder& operators,
                                     const std::vector<OperatorMatch>& matches);

}  // namespace gpuwhy
