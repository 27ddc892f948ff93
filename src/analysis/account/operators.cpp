#include "analysis/account/operators.hpp"

#include <algorithm>

namespace gpuwhy {

Owners::Owners(const Timeline& timeline)
    : timeline_(timeline), host_(timeline.host()), math_(timeline.recording().names.size()) {}

bool Owners::is_math(NameId op) {
  if (!math_[op]) math_[op] = models_matrix_math(timeline_.name(op));
  return *math_[op];
}

bool Owners::is_streaming(NameId op, NameId kernel) {
  const auto [entry, fresh] = streaming_.try_emplace({op, kernel});
  if (fresh) entry->second = models_streaming(timeline_.name(op), timeline_.name(kernel));
  return entry->second;
}

OpOwner Owners::of(const GpuEvent& event) {
  const HostCall* launch = timeline_.launch_of(event);
  if (launch == nullptr || timeline_.from_graph(event)) return {};
  const Index inner = enclosing(host_, launch->range, [](const HostRange& r) { return r.kind == RangeKind::op; });
  if (inner == kNone || timeline_.lane_of(event) != Lane::compute) return {inner};

  const HostRange& op = host_.ranges[inner];
  const Category category = timeline_.class_of(event.name).category;
  // A helper with a model of its own, such as the bias added inside a convolution, keeps its kernels.
  if (!does_matrix_math(category) && is_streaming(op.name, event.name)) {
    return {inner, op.inputs == kNone ? OpOwner::Model::none : OpOwner::Model::exact};
  }
  Index outermost = kNone;
  enclosing(host_, inner, [&](const HostRange& range) {
    if (range.inputs != kNone && is_math(range.name)) outermost = static_cast<Index>(&range - host_.ranges.data());
    return false;
  });
  if (outermost != kNone) return {outermost, OpOwner::Model::exact};

  // Gathers and scatters touch only a part of their arguments, and an autograd node records only its gradients.
  const std::string_view name = timeline_.name(op.name);
  const bool whole_tensors = streams_memory(category) && category != Category::indexing &&
                             category != Category::optimizer && event.kind == EventKind::kernel;
  const bool lists_operands = name.starts_with("triton_") || name.find("::") != std::string_view::npos;
  return {inner,
          whole_tensors && lists_operands && op.inputs != kNone ? OpOwner::Model::touching : OpOwner::Model::none};
}

Index Owners::result_inputs(const OpOwner& owner) const {
  constexpr std::size_t kFurthest = 64;
  constexpr std::size_t kStrideArgument = 3;
  if (!owner.shared()) return kNone;
  const HostRange& op = host_.ranges[owner.range];
  const OperatorInputs& inputs = timeline_.recording().inputs[op.inputs];
  const bool lacks_strides = timeline_.name(op.name).ends_with("convolution") && inputs.size() > kStrideArgument &&
                             inputs[kStrideArgument].value.empty();
  if (!lacks_strides) return kNone;
  for (std::size_t i = owner.range + 1; i < std::min(owner.range + kFurthest, host_.ranges.size()); ++i) {
    const HostRange& next = host_.ranges[i];
    if (next.start < op.end || next.inputs == kNone) continue;
    const OperatorInputs& candidate = timeline_.recording().inputs[next.inputs];
    if (!candidate.empty() && candidate[0].dims.size() == inputs[0].dims.size()) return next.inputs;
  }
  return kNone;
}

OpCost Owners::cost(const OpOwner& owner, const KernelClass& main_kernel) const {
  if (owner.range == kNone) return {};
  const HostRange& op = host_.ranges[owner.range];
  const std::string_view name = timeline_.name(op.name);
  if (!owner.shared())
    return models_matrix_math(name) && !streams_memory(main_kernel.category) ? cost_of(name, {}, {}) : OpCost{};

  const std::vector<OperatorInputs>& inputs = timeline_.recording().inputs;
  if (owner.model == OpOwner::Model::touching) return cost_of_touching(inputs[op.inputs], main_kernel.category);
  const Index result = result_inputs(owner);
  return cost_of(
      name, inputs[op.inputs],
      {.element_bytes = main_kernel.element_bytes, .result = result == kNone ? nullptr : inputs[result].data()});
}

}  // namespace gpuwhy
