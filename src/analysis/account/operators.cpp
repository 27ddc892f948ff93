#include "analysis/account/operators.hpp"

#include <algorithm>
#include <set>

#include "analysis/cost/serving.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {

OperatorFinder::OperatorFinder(const Timeline& timeline)
    : timeline_(timeline), host_(timeline.host()), math_(timeline.recording().names.size()), indexed_(math_) {}

bool OperatorFinder::is_math(NameId op) {
  if (!math_[op]) math_[op] = models_matrix_math(timeline_.name(op));
  return *math_[op];
}

bool OperatorFinder::is_indexed(NameId op) {
  if (!indexed_[op]) indexed_[op] = reaches_by_index(timeline_.name(op));
  return *indexed_[op];
}

bool OperatorFinder::is_streaming(NameId op, NameId kernel) {
  const auto [entry, fresh] = streaming_.try_emplace({op, kernel});
  if (fresh) entry->second = models_streaming(timeline_.name(op), timeline_.name(kernel));
  return entry->second;
}

OperatorMatch OperatorFinder::of(const GpuEvent& event) {
  if (timeline_.from_graph(event) && !timeline_.has_label(event)) return {};
  const Index inner =
      enclosing(host_, timeline_.range_of(event), [](const HostRange& r) { return r.kind == RangeKind::op; });
  if (inner == kNone || timeline_.lane_of(event) != Lane::compute) return {inner};

  const HostRange& op = host_.ranges[inner];
  if (timeline_.recording().stated.contains(op.inputs)) return {inner, OperatorMatch::Model::exact};
  const Category category = timeline_.class_of(event.name).category;
  // A helper with a model of its own, such as the bias added inside a convolution, keeps its kernels.
  if (!does_matrix_math(category) && is_streaming(op.name, event.name)) {
    return {inner, op.inputs == kNone ? OperatorMatch::Model::none : OperatorMatch::Model::exact};
  }
  if (category == Category::optimizer && op.inputs != kNone &&
      models_lists(timeline_.name(op.name), timeline_.recording().inputs[op.inputs])) {
    return {inner, OperatorMatch::Model::exact};
  }
  Index outermost = kNone;
  enclosing(host_, inner, [&](const HostRange& range) {
    if (range.inputs == kNone || !is_math(range.name)) return false;
    if (outermost == kNone || !wraps_matrix_math(timeline_.name(range.name))) {
      outermost = static_cast<Index>(&range - host_.ranges.data());
    }
    return false;
  });
  if (outermost != kNone) return {outermost, OperatorMatch::Model::exact};

  // Gathers and scatters touch only a part of their arguments.
  const bool whole_tensors = streams_memory(category) && category != Category::indexing &&
                             category != Category::optimizer && event.kind == EventKind::kernel &&
                             (timeline_.class_of(event.name).by_token || !is_indexed(op.name));
  const bool touches = whole_tensors && op.inputs != kNone && pytorch::lists_operands(timeline_.name(op.name));
  return {inner, touches ? OperatorMatch::Model::touching : OperatorMatch::Model::none};
}

std::vector<OperatorMatch> OperatorFinder::match_all(const std::vector<Interval>& steps) {
  std::vector<OperatorMatch> matches(timeline_.size());
  for (Index i = 0; i < timeline_.size(); ++i) {
    const GpuEvent& event = timeline_[i];
    matches[i] = of(event);
    // All replays of a graph may have the labels of its one capture.
    if (event.in_graph && timeline_.has_label(event)) matches[i].echo = event.launch + 1;
  }
  if (timeline_.recording().kind == SourceKind::run && host_.label_count == 0) lend(steps, matches);
  return matches;
}

void OperatorFinder::lend(const std::vector<Interval>& steps, std::vector<OperatorMatch>& matches) const {
  struct Step {
    Index first = 0, size = 0, matched = 0;
  };
  std::vector<Step> found;
  Index at = 0;
  for (const Interval& time : steps) {
    while (at < timeline_.size() && timeline_[at].start < time.start) ++at;
    Step& step = found.emplace_back(Step{at});
    for (; at < timeline_.size() && timeline_[at].start < time.end; ++at, ++step.size)
      step.matched += matches[at].range != kNone ? 1 : 0;
  }
  const auto lender = std::ranges::max_element(found, [](Step a, Step b) { return a.matched < b.matched; });
  if (lender == found.end() || lender->matched == 0) return;

  // An operator that the step's edge cuts in two would count twice in each borrower.
  std::set<Index> cut;
  for (Index i = 0; i < timeline_.size(); ++i) {
    if (matches[i].shared() && (i < lender->first || i >= lender->first + lender->size)) cut.insert(matches[i].range);
  }
  for (const Step& step : found) {
    bool alike = step.size == lender->size;
    for (Index i = 0; alike && i < step.size; ++i) {
      const GpuEvent& own = timeline_[step.first + i];
      const GpuEvent& other = timeline_[lender->first + i];
      alike = own.name == other.name && own.geometry == other.geometry && own.bytes == other.bytes;
    }
    for (Index i = 0; alike && i < step.size; ++i) {
      const OperatorMatch lent = matches[lender->first + i];
      if (matches[step.first + i].range != kNone || cut.contains(lent.range)) continue;
      matches[step.first + i] = {lent.range, lent.model, step.first + 1};
    }
  }
}

Index OperatorFinder::result_inputs(const OperatorMatch& match) const {
  constexpr std::size_t kFurthest = 64;
  constexpr std::size_t kStrideArgument = 3;
  if (!match.shared()) return kNone;
  const HostRange& op = host_.ranges[match.range];
  const OperatorInputs& inputs = timeline_.recording().inputs[op.inputs];
  const bool lacks_strides = timeline_.name(op.name).ends_with("convolution") && inputs.size() > kStrideArgument &&
                             inputs[kStrideArgument].value.empty();
  if (!lacks_strides) return kNone;
  for (std::size_t i = match.range + 1; i < std::min(match.range + kFurthest, host_.ranges.size()); ++i) {
    const HostRange& next = host_.ranges[i];
    if (next.start < op.end || next.inputs == kNone) continue;
    const OperatorInputs& candidate = timeline_.recording().inputs[next.inputs];
    if (!candidate.empty() && candidate[0].dims.size() == inputs[0].dims.size()) return next.inputs;
  }
  return kNone;
}

OpCost OperatorFinder::cost(const OperatorMatch& match, const KernelClass& main_kernel) const {
  if (match.range == kNone) return {};
  const HostRange& op = host_.ranges[match.range];
  const std::string_view name = timeline_.name(op.name);
  if (!match.shared())
    return models_matrix_math(name) && !streams_memory(main_kernel.category) ? cost_of(name, {}, {}) : OpCost{};

  const std::map<Index, StatedWork>& stated = timeline_.recording().stated;
  if (const auto work = stated.find(op.inputs); work != stated.end()) return cost_of(work->second, main_kernel);
  const std::vector<OperatorInputs>& inputs = timeline_.recording().inputs;
  if (match.model == OperatorMatch::Model::touching) {
    return (main_kernel.by_token ? cost_of_rows : cost_of_touching)(inputs[op.inputs], main_kernel.category);
  }
  const Index result = result_inputs(match);
  return cost_of(
      name, inputs[op.inputs],
      {.element_bytes = main_kernel.element_bytes, .result = result == kNone ? nullptr : inputs[result].data()});
}

}  // namespace gpuwhy
