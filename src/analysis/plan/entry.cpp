// Where a change is made, and which kernels it touches.
#include "analysis/plan/entry.hpp"

#include <map>
#include <set>

namespace gpuwhy {
namespace {

// The user's line that calls the outermost module on this stack, or else the site itself.
Site model_call_of(const Timeline& timeline, Index position) {
  const std::vector<Frame>& frames = timeline.recording().frames;
  Site site = timeline.site(position);
  bool in_module = false;
  for (Index at = timeline.site(position).frame; at != kNone; at = frames[at].caller) {
    const Frame& frame = frames[at];
    in_module = in_module || frame.module != 0;
    if (!in_module || frame.author != Author::user) continue;
    site = {std::string(timeline.name(frame.file)), frame.line, std::string(timeline.name(frame.function))};
    in_module = false;
  }
  return site;
}

Site site_of(const Scene& scene, const Candidate& change) {
  const Timeline& timeline = scene.account.timeline;
  std::map<Index, double> saved_ns;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    const Edit& edit = change.edits.of[i];
    saved_ns[launch.site] +=
        launch.gpu_ns * std::max(1 - edit.gpu, 0.0) + (launch.awaited && edit.unawaited ? kLeastKernelNs : 0);
    for (std::size_t chore = 0; chore < kChoreCount; ++chore)
      saved_ns[chore == 0 ? launch.site : launch.host_site] +=
          launch.host_ns.values[chore] * std::max(1 - edit.host.values[chore], 0.0);
  }
  if (change.site != kNone) saved_ns = {{change.site, 1}};
  std::map<Site, double> by_line;
  for (const auto& [position, ns] : saved_ns) {
    const Site site = change.at_model_call ? model_call_of(timeline, position) : Site(timeline.site(position));
    if (!site.file.empty() && ns > 0) by_line[{site.file, site.line, site.function}] += ns;
  }
  const auto most = std::ranges::max_element(by_line, {}, [](const auto& line) { return line.second; });
  return most == by_line.end() ? Site{} : most->first;
}

}  // namespace

PlanEntry entry_for(const Scene& scene, const Candidate& change) {
  PlanEntry entry{.action = change.action,
                  .program = scene.program,
                  .reason = change.reason,
                  .caveat = change.caveat,
                  .site = site_of(scene, change),
                  .whole_model = change.at_model_call};
  std::set<std::string_view> shortened;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    if (change.edits.of[i].gpu < 1) shortened.insert(scene.name_of(scene.launches()[i]));
  }
  for (std::size_t row = 0; row < scene.gpu.kernels.size(); ++row) {
    if (shortened.contains(scene.gpu.kernels[row].name)) entry.kernels.push_back(row);
  }
  return entry;
}

}  // namespace gpuwhy
