#include "import/formats/run/labels/host_labels.hpp"

namespace gpuwhy::run_import {

Index attach(HostLabels& labels, HostTimeline& host) {
  const auto first = static_cast<Index>(host.timed_ranges().size());
  if (labels.ranges.empty()) return first;
  for (HostRange& range : labels.ranges) range.parent = range.parent == kNone ? kNone : first + range.parent;
  host.ranges.insert(host.ranges.end(), labels.ranges.begin(), labels.ranges.end());
  host.label_count = static_cast<Index>(labels.ranges.size());
  for (const auto& [label, time_ns] : labels.unlike) host.unlike_labels[first + label] = time_ns;
  for (std::size_t i = 0; i < host.calls.size(); ++i) {
    if (labels.of_call[i] != kNone) host.calls[i].range = first + labels.of_call[i];
  }
  labels = {};
  return first;
}

Index LabelWriter::append(HostRange range, Index site, Interval time) {
  range.start = time.start;
  range.end = time.end;
  range.parent = open_.empty() ? kNone : open_.back();
  range.site = site;
  labels_.ranges.push_back(range);
  return static_cast<Index>(labels_.ranges.size() - 1);
}

// Two launches are of one call if the second was not the first of its own, wherever each was borrowed from.
Index LabelWriter::add(const Lender::Launch& lent, bool same_shapes, Interval time) {
  const auto [entry, fresh] = known_.try_emplace(&lent);
  if (fresh) entry->second = {meanings_.operators_around(lent.origin), meanings_.site_of(lent.origin, lent.looks.name)};
  const auto& [operators, site] = entry->second;
  for (std::size_t depth = 0; depth < operators.size(); ++depth) {
    const HostRange range = meanings_.range_of(operators[depth]);
    const Lender::Call call = lender_.call_of(operators[depth]);
    const bool goes_on = depth < open_.size() && call.first != &lent &&
                         labels_.ranges[open_[depth]].name == range.name &&
                         labels_.ranges[open_[depth]].inputs == range.inputs;
    if (!goes_on) {
      open_.resize(depth);
      open_.push_back(append(range, site, time));
    }
    labels_.ranges[open_[depth]].end = std::max(labels_.ranges[open_[depth]].end, time.end);
    if (!same_shapes && range.inputs != kNone) labels_.unlike[open_[depth]] = call.time_ns;
  }
  open_.resize(operators.size());
  if (!open_.empty() && labels_.ranges[open_.back()].site == site) return open_.back();
  return append({.kind = RangeKind::python}, site, time);
}

}  // namespace gpuwhy::run_import
