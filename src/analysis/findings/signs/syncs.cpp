#include "analysis/findings/signs/syncs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

bool blocks(std::string_view call) {
  constexpr std::string_view kCopies[] = {"cudaMemcpy", "hipMemcpy", "hipMemcpyWithStream", "hipMemcpyDtoH",
                                          "cuMemcpyDtoH"};
  const std::string_view name = call.substr(0, call.find('_'));
  return contains(name, "Synchronize") || std::ranges::find(kCopies, name) != std::end(kCopies);
}

Sync sync_of(const Timeline& timeline, const HostCall& call) {
  Sync sync{{call.start, call.end}, call.range, call.name};
  enclosing(timeline.host(), call.range, [&](const HostRange& range) {
    if (range.kind != RangeKind::op || !pytorch::is_aten(timeline.name(range.name))) return true;
    sync = {{range.start, range.end}, static_cast<Index>(&range - timeline.host().ranges.data()), range.name};
    return false;
  });
  return sync;
}

}  // namespace

std::vector<Sync> find_syncs(const Account& account) {
  const Timeline& timeline = account.timeline;
  std::vector<std::optional<bool>> blocking(timeline.recording().names.size());
  std::vector<Sync> found;
  for (const HostCall& call : timeline.host().calls) {
    if (!blocking[call.name]) blocking[call.name] = blocks(timeline.name(call.name));
    if (*blocking[call.name]) found.push_back(sync_of(timeline, call));
  }
  for (Index i = 0; i < timeline.size(); ++i) {
    const HostCall* launch = timeline.launch_of(timeline[i]);
    const bool read_back = timeline[i].kind == EventKind::copy_to_host && timeline[i].pageable;
    if (read_back && launch != nullptr) found.push_back(sync_of(timeline, *launch));
  }
  std::ranges::sort(found, [](const Sync& a, const Sync& b) { return a.time.start < b.time.start; });

  std::vector<Sync> syncs;
  auto part = account.window.parts.begin();
  for (Sync sync : found) {
    while (part != account.window.parts.end() && part->end < sync.time.start) ++part;
    // A profiler's own last sync ends the window, and no gap follows it.
    if (part == account.window.parts.end() || sync.time.end > part->end) continue;
    sync.time.start = std::max({sync.time.start, part->start, syncs.empty() ? part->start : syncs.back().time.end});
    if (sync.time.length() > 0) syncs.push_back(sync);
  }
  return syncs;
}

bool any_returned(const std::vector<Sync>& syncs, Interval time) {
  const auto sync = std::ranges::partition_point(syncs, [&](const Sync& s) { return s.time.end < time.start; });
  return sync != syncs.end() && sync->time.end <= time.end;
}

}  // namespace gpuwhy
