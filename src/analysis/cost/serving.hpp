// An engine's attention and experts. No operator records their whole work, so it is pieced together, as an estimate.
#pragma once

#include <optional>
#include <span>

#include "analysis/cost/cost.hpp"
#include "model/frameworks/engines.hpp"

namespace gpuwhy {

// The inputs of several operators, such as all those around one launch, outermost first.
using Operators = std::span<const OperatorInputs* const>;

// The elements of one token, over all heads.
struct HeadWidths {
  double query = 0;
  double key = 0;
};
// From a query and a key or a cache among the arguments.
std::optional<HeadWidths> widths_in(Operators attention);
// From the projection to queries, keys and values before attention, and that of its result.
std::optional<HeadWidths> widths_between(const GemmShape& before, const GemmShape& after);
// The bytes of an element of the KV cache, if that is among the arguments; else 0.
int cache_width_in(Operators operators);
OpCost paged_attention_cost(HeadWidths widths, int cache_width, const Attended& attended);

// Each token goes to `chosen` of the experts.
struct Routing {
  std::int64_t tokens = 0;
  std::int64_t hidden = 0;
  std::int64_t experts = 0;
  std::int64_t chosen = 0;
};
// From the router's matmul, and the operators between it and the experts.
std::optional<Routing> routing_of(const GemmShape& router, Operators sorting);

// Both matmuls of the experts, if their operators have the weights among their arguments. Else unknown.
OpCost experts_cost(const Routing& routing, Operators up, Operators down);
// One of them, from `k` to `n` elements, with weights of so many bytes each.
OpCost expert_matmul_cost(const Routing& routing, double k, double n, double weight_bytes);

// For a kernel that reads and writes the rows of this step's tokens, and touches no more of a cache or a table.
OpCost cost_of_rows(const OperatorInputs& inputs, Category category);

}  // namespace gpuwhy
