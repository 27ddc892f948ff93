// Operators on lists of tensors, with which optimizers update all parameters at once.
#include "analysis/cost/models.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::optional<OpCost> list_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints) {
  const bool fused = op.starts_with("aten::_fused_adam") || op.starts_with("aten::_fused_sgd") ||
                     op.starts_with("aten::_fused_adagrad");
  if (!fused && !op.starts_with("aten::_foreach_") && !op.starts_with("aten::_amp_foreach_")) return std::nullopt;
  if (inputs.empty() || inputs[0].list_dims.empty()) return std::nullopt;

  const auto bytes_of = [&](const Argument& list) {
    return elements_in(list) * member_bytes(list, hints.element_bytes);
  };
  double all = 0;
  for (const Argument& input : inputs) all += bytes_of(input);
  // Adam squares its gradients by passing them twice, and shapes cannot tell that from two lists.
  if (contains(op, "addcmul") && inputs.size() > 2) all -= bytes_of(inputs[2]);
  const double first = bytes_of(inputs[0]);
  const bool only_reads = contains(op, "_norm") || op.ends_with("_max");
  const bool only_writes_first = op.ends_with("_zero_") || op.ends_with("_copy_");
  // A fused optimizer rewrites every list but its second, the gradients. Any other operator writes one like its first.
  const double written = fused && inputs.size() > 1        ? all - bytes_of(inputs[1])
                         : only_reads || only_writes_first ? 0
                                                           : first;
  return OpCost{.category = Category::optimizer,
                .bytes = if_positive(all + written),
                .shapes = std::to_string(inputs[0].list_dims.size()) + " tensors"};
}

}  // namespace gpuwhy
