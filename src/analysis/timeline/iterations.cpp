#include "analysis/timeline/iterations.hpp"

namespace gpuwhy {
namespace {

// An engine with a patch for more detail has two ranges around a step. The inner one is its own.
void take_inner(Iteration& outer, Iteration inner) {
  if (outer.batch.attended && !inner.batch.attended) {
    outer.batch.engine = inner.batch.engine;
    inner.batch = outer.batch;
  }
  outer = inner;
}

// An engine that does not mix holds its replies back for a prefill. It had some if more go on than were just read.
void find_rests(std::vector<Iteration>& iterations) {
  for (auto first = iterations.begin(); first != iterations.end();) {
    std::int64_t read = 0;
    auto next = first;
    for (; next != iterations.end() && next->batch.phase == Phase::prefill; ++next) read += next->batch.requests;
    const bool held = next != iterations.end() && next->batch.phase == Phase::decode && next->batch.requests > read;
    for (; first != next; ++first) first->after_rest = !held;
    if (first != iterations.end()) ++first;
  }
}

}  // namespace

std::vector<Iteration> announced_iterations(const Timeline& timeline) {
  std::vector<Iteration> found, apart;
  for (const HostRange& range : timeline.host().timed_ranges()) {
    if (range.kind != RangeKind::annotation) continue;
    if (const std::optional<Batch> batch = batch_named(timeline.name(range.name)))
      found.push_back({{range.start, range.end}, *batch});
  }
  std::ranges::stable_sort(found, {}, [](const Iteration& each) { return each.issued.start; });
  for (const Iteration& next : found) {
    if (apart.empty() || next.issued.start + next.issued.length() / 2 >= apart.back().issued.end) {
      apart.push_back(next);
    } else {
      take_inner(apart.back(), next);
    }
  }
  find_rests(apart);
  return apart;
}

std::vector<Iteration> placed_in(const Timeline& timeline, std::span<const Iteration> announced,
                                 const std::vector<Interval>& steps) {
  std::vector<Iteration> placed;
  Index position = 0;
  for (const Interval& step : steps) {
    while (position < timeline.size() && timeline[position].start < step.start) ++position;
    const Index first = position;
    while (position < timeline.size() && timeline[position].start < step.end) ++position;
    if (position == first) continue;
    // At its edges, the work of other streams may reach in.
    const Nanoseconds issued = timeline.issued_at(timeline[first + (position - first - 1) / 2]);
    const auto next = std::ranges::partition_point(announced, [&](auto& each) { return each.issued.start <= issued; });
    if (next != announced.begin()) placed.emplace_back(*(next - 1)).time = step;
  }
  return placed;
}

const Iteration* iteration_at(std::span<const Iteration> iterations, Nanoseconds time) {
  const auto found = std::ranges::partition_point(iterations, [&](auto& each) { return each.time.end <= time; });
  return found != iterations.end() && found->time.start <= time ? &*found : nullptr;
}

}  // namespace gpuwhy
