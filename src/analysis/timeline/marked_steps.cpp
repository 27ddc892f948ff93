// Steps that the host marked. The host runs ahead of the GPU, so each is moved to where its GPU work lies.
#include <algorithm>

#include "analysis/timeline/window.hpp"

namespace gpuwhy {
namespace {

// A kernel that starts this long after its launch on an idle GPU was queued behind work that was not recorded.
constexpr Nanoseconds kLongestLaunchLatency = kMillisecond;

struct Launched {
  Index first = kNone;  // the position of the earliest event
  Nanoseconds end = 0;
};

// The first step starts at its mark, or when earlier work ends, but never after its own first event.
Nanoseconds first_start(const Timeline& timeline, const Stretch& stretch, Interval mark, Index first_event) {
  const GpuEvent& first = timeline[first_event];
  const HostCall* launch = timeline.launch_of(first);
  if (first_event == stretch.first && launch != nullptr && first.start - launch->end > kLongestLaunchLatency) {
    return first.start;
  }
  Nanoseconds start = mark.start;
  for (Index i = stretch.first; i < first_event; ++i) start = std::max(start, timeline[i].end);
  return std::min(start, first.start);
}

}  // namespace

std::vector<Interval> steps_from_marks(const Timeline& timeline, const Stretch& stretch,
                                       const std::vector<Interval>& all_marks) {
  std::vector<Interval> marks;
  std::ranges::copy_if(all_marks, std::back_inserter(marks),
                       [&](Interval mark) { return mark.start >= stretch.time.start && mark.end <= stretch.time.end; });
  if (marks.empty()) return {};

  bool any_launch = false;
  for (Index i = stretch.first; i < stretch.last && !any_launch; ++i) any_launch = timeline.launch_of(timeline[i]);

  std::vector<Launched> launched(marks.size());
  for (Index i = stretch.first; i < stretch.last; ++i) {
    const HostCall* launch = timeline.launch_of(timeline[i]);
    // Among events with launches, one without was queued before recording began.
    if (launch == nullptr && any_launch) continue;
    const Nanoseconds issued = launch != nullptr ? launch->start : timeline[i].start;
    if (issued < marks.front().start || issued > marks.back().end) continue;
    const auto next = std::ranges::partition_point(marks, [&](Interval m) { return m.start <= issued; });
    Launched& step = launched[next - marks.begin() - 1];
    if (step.first == kNone) step = {i, timeline[i].end};
    step.end = std::max(step.end, timeline[i].end);
  }

  std::size_t count = marks.size();
  while (count > 0 && launched[count - 1].first == kNone) --count;
  std::vector<Interval> steps;
  for (std::size_t i = 0; i < count; ++i) {
    const bool has_work = launched[i].first != kNone;
    if (steps.empty() && !has_work) continue;
    const Nanoseconds start =
        steps.empty() ? first_start(timeline, stretch, marks[i], launched[i].first) : steps.back().end;
    const Interval step{start, std::max({start, marks[i].end, has_work ? launched[i].end : start})};
    if (step.end <= stretch.time.end) steps.push_back(step);
    if (step.end > stretch.time.end) break;
  }
  return steps;
}

}  // namespace gpuwhy
