#include "analysis/where/tracks.hpp"

#include <map>

#include "analysis/account/account.hpp"
#include "analysis/timeline/idle_sites.hpp"

namespace gpuwhy {

Tracks tracks_in(const Account& account) {
  constexpr Nanoseconds kShortestIdle = 20 * kMicrosecond;
  const Timeline& timeline = account.timeline;
  Tracks tracks{.sites = {timeline.recording().sites.begin(), timeline.recording().sites.end()}};
  std::map<std::pair<Index, NameId>, Index> tasks;
  for (Index i = 0; i < timeline.size(); ++i) {
    const Index work_index = account.work_table.work_of[i];
    if (work_index == kNone) continue;
    const GpuEvent& event = timeline[i];
    const auto [task, fresh] = tasks.try_emplace({work_index, event.name}, tracks.tasks.size());
    if (fresh) {
      const Work& work = account.works()[work_index];
      const bool is_main = event.name == work.parts[0].name;
      tracks.tasks.push_back({short_kernel_name(timeline.name(event.name)), std::string(timeline.name(work.op)),
                              work.cost.shapes,
                              name_of(is_main ? work.category : timeline.class_of(event.name).category),
                              is_main ? work.cost.flops : std::nullopt, is_main ? work.cost.bytes : std::nullopt});
      const double time_ns = std::max(work.time_ns(), 1.0);
      if (work.flops()) tracks.tasks.back().tflops = *work.flops() / time_ns / 1e3;
      if (work.bytes()) tracks.tasks.back().gbps = *work.bytes() / time_ns;
    }
    tracks.events.push_back(
        {{event.start, event.end}, event.stream, task->second, timeline.site_at(timeline.range_of(event))});
  }
  const IdleSites sites(timeline);
  for (const Gap& gap : account.sweep.gaps) {
    if (gap.time.length() >= kShortestIdle) tracks.idle.push_back({gap.time, sites.main_site(gap)});
  }
  for (const HostRange& range : timeline.host().timed_ranges()) {
    const bool is_marked = range.kind == RangeKind::annotation || range.kind == RangeKind::step;
    if (!is_marked || account.window.overlap({range.start, range.end}) == 0) continue;
    tracks.ranges.push_back({{range.start, range.end}, range.thread, std::string(timeline.name(range.name))});
  }
  return tracks;
}

}  // namespace gpuwhy
