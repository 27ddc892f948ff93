// The window of `--range`. The host runs ahead of the GPU, so each range is moved to where its work ran.
#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/timeline/window.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

std::string_view stem_of(std::string_view name) { return name.substr(0, name.find('#')); }

[[noreturn]] void refuse_range(const Timeline& timeline, std::string_view name) {
  constexpr std::size_t kMostNamed = 8, kLongestName = 120;
  std::map<std::string_view, Nanoseconds> lengths;
  for (const HostRange& range : timeline.host().timed_ranges()) {
    if (range.kind == RangeKind::annotation) lengths[stem_of(timeline.name(range.name))] += range.end - range.start;
  }
  std::vector<std::pair<std::string_view, Nanoseconds>> longest(lengths.begin(), lengths.end());
  std::ranges::stable_sort(longest, [](auto a, auto b) { return a.second > b.second; });
  std::vector<std::string> names;
  for (const auto& [each, length] : longest) {
    if (names.size() < kMostNamed) names.push_back(shorten(each, kLongestName));
  }
  throw Error(fmt::format("{} has no range named \"{}\"", timeline.recording().path, name),
              names.empty() ? "mark one with torch.profiler.record_function or NVTX" : "it has: " + join(names, ", "));
}

// In order, with those that nest or overlap made one.
std::vector<Interval> ranges_named(const Timeline& timeline, std::string_view name) {
  std::vector<Interval> found, apart;
  for (const HostRange& range : timeline.host().timed_ranges()) {
    const std::string_view own = timeline.name(range.name);
    if (own == name || stem_of(own) == name) found.push_back({range.start, range.end});
  }
  std::ranges::sort(found, {}, &Interval::start);
  for (const Interval& range : found) {
    if (apart.empty() || range.start >= apart.back().end) apart.push_back(range);
    apart.back().end = std::max(apart.back().end, range.end);
  }
  return apart;
}

}  // namespace

Window narrow_to_range(const Timeline& timeline, const Window& window, std::string_view name) {
  const auto issued = [&](Index position) { return timeline.issued_at(timeline[position]); };
  std::vector<Index> by_launch(timeline.size());
  std::iota(by_launch.begin(), by_launch.end(), 0);
  std::ranges::stable_sort(by_launch, {}, issued);
  std::vector<Nanoseconds> done_before{std::numeric_limits<Nanoseconds>::min()};  // each position
  for (Index i = 0; i < timeline.size(); ++i) done_before.push_back(std::max(done_before.back(), timeline[i].end));
  const auto start_of = [&](Index position) {
    return position < timeline.size() ? timeline[position].start : std::numeric_limits<Nanoseconds>::max();
  };

  Window narrow{.step_source = StepSource::named_range,
                .iterations = window.iterations,
                .steady = window.steady,
                .labelled = window.labelled};
  const std::vector<Interval> ranges = ranges_named(timeline, name);
  if (ranges.empty()) refuse_range(timeline, name);
  for (const Interval& range : ranges) {
    const auto first = std::ranges::lower_bound(by_launch, range.start, {}, issued);
    const auto last = std::ranges::lower_bound(by_launch, range.end, {}, issued);
    const Index next = last == by_launch.end() ? timeline.size() : *last;
    const Index from = first == last ? next : *std::min_element(first, last);
    const Index until = first == last ? next : *std::max_element(first, last) + 1;
    // It also has the time in which the GPU had nothing to do while the host was in it.
    Interval time{std::min(std::max(range.start, done_before[from]), start_of(from)),
                  std::min(range.end, start_of(until))};
    if (first != last) time.end = std::max(time.end, done_before[until]);
    const Nanoseconds middle = std::midpoint(time.start, time.end);
    const auto part = std::ranges::partition_point(window.parts, [&](Interval each) { return each.end <= middle; });
    if (part == window.parts.end() || part->start > middle) continue;
    time = {std::max({time.start, part->start, narrow.steps.empty() ? time.start : narrow.steps.back().end}),
            std::min(time.end, part->end)};
    if (time.length() > 0) narrow.steps.push_back(time);
  }
  if (narrow.steps.empty()) {
    throw Error(fmt::format("the ranges named \"{}\" have none of the GPU's time in the steps of {}", name,
                            timeline.recording().path),
                "they launch no work there, and the GPU never waits for them; --by range lists those that have time");
  }
  narrow.parts = parts_of(narrow.steps);
  return narrow;
}

}  // namespace gpuwhy
