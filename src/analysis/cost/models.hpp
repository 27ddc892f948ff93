// The families of cost models. Each returns nothing for an operator of another family.
#pragma once

#include "analysis/cost/cost.hpp"
#include "analysis/cost/operands.hpp"

namespace gpuwhy {

std::optional<OpCost> matmul_cost(std::string_view op, const OperatorInputs& inputs);
std::optional<OpCost> convolution_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints);
std::optional<OpCost> attention_cost(std::string_view op, const OperatorInputs& inputs);
std::optional<OpCost> streaming_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints);
std::optional<OpCost> list_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints);

// The model of every ATen operator that runs an elementwise kernel and has no row of its own.
OpCost pointwise_cost(std::string_view op, const OperatorInputs& inputs);

}  // namespace gpuwhy
