// Time by the innermost range that the program marked, with NVTX or record_function.
#include <map>

#include "analysis/timeline/open_ranges.hpp"
#include "analysis/where/locate.hpp"

namespace gpuwhy {

std::vector<Group> groups_by_range(const Account& account) {
  const Timeline& timeline = account.timeline;
  const auto is_marked = [](const HostRange& range) { return range.kind == RangeKind::annotation; };
  const OpenRanges open(timeline.host(), is_marked);
  std::map<std::string_view, Spent> ranges;
  const auto spent_in = [&](Index range) -> Spent& {
    return ranges[range == kNone ? "" : timeline.name(timeline.host().ranges[range].name)];
  };
  for (const Work& work : account.has_timeline() ? std::span<const Work>() : account.works()) {
    spent_in(kNone) += spent_on(work, 1, work.time_ns(), Pass::unknown, account.peaks);
  }
  for (Index i = 0; i < timeline.size(); ++i) {
    if (account.work_table.work_of[i] == kNone) continue;
    const GpuEvent& event = timeline[i];
    const Work& work = account.works()[account.work_table.work_of[i]];
    const HostCall* launch = timeline.launch_of(event);
    Index range = event.in_graph ? enclosing(timeline.host(), timeline.range_of(event), is_marked) : kNone;
    if (range == kNone && launch != nullptr) range = open.anywhere(launch->thread, launch->start);
    const auto time_ns = static_cast<double>(account.window.overlap({event.start, event.end}));
    if (time_ns <= 0) continue;
    spent_in(range) += spent_on(work, time_ns / work.time_ns(), time_ns,
                                timeline.site_of(timeline.range_of(event)).pass, account.peaks);
  }

  // Work that was queued waits for no range but its own.
  const IdleScale scale(account);
  for (const Gap& gap : account.sweep.gaps) {
    const HostCall* launch = timeline.launch_of(timeline[std::min(gap.next, timeline.size() - 1)]);
    const std::vector<Nanoseconds> moments = moments_in(gap.time);
    for (Nanoseconds time : moments) {
      if (launch != nullptr && gap.next != kNone) time = std::min(time, launch->start);
      spent_in(open.anywhere(launch != nullptr ? launch->thread : 0, time)).idle_ns +=
          scale(gap) * static_cast<double>(gap.time.length()) / static_cast<double>(moments.size());
    }
  }
  std::vector<Group> groups;
  groups.reserve(ranges.size());
  for (const auto& [name, spent] : ranges) groups.push_back({.name = std::string(name), .spent = spent});
  return most_time_first(std::move(groups));
}

}  // namespace gpuwhy
