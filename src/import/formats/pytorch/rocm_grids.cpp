#include <algorithm>
#include <utility>

#include "import/core/timeline/tables.hpp"
#include "import/formats/pytorch/assemble.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr double kMaxWorkgroupThreads = 1024;

bool holds_whole_workgroups(const Geometry& geometry) {
  return std::equal(geometry.grid.begin(), geometry.grid.end(), geometry.block.begin(),
                    [](std::uint32_t items, std::uint32_t block) { return items % block == 0; });
}

// These two take a grid in work-items, where every other launch takes it in workgroups.
bool takes_work_items(const Recording& recording, const HostCall& call) {
  const std::string_view name = recording.names[call.name];
  return name == "hipExtModuleLaunchKernel" || name == "hipHccModuleLaunchKernel";
}

bool launched_with_work_items(const Recording& recording, const Gpu& gpu, const GpuEvent& event) {
  return event.launch != kNone && event.geometry != kNone &&
         takes_work_items(recording, recording.hosts[gpu.host].calls[event.launch]);
}

// In case Kineto has converted them already: it then records few grids that are a multiple of their workgroup.
bool keeps_work_items(const Recording& recording) {
  std::int64_t votes = 0;
  for (const Gpu& gpu : recording.gpus) {
    for (const GpuEvent& event : gpu.events) {
      if (!launched_with_work_items(recording, gpu, event)) continue;
      votes += holds_whole_workgroups(recording.geometries[event.geometry]) ? 1 : -1;
    }
  }
  if (votes != 0) return votes > 0;
  // The launches of a graph's capture run no kernel.
  for (const HostTimeline& host : recording.hosts) {
    for (const HostCall& call : host.calls) {
      if (call.geometry != kNone && takes_work_items(recording, call))
        votes += holds_whole_workgroups(recording.geometries[call.geometry]) ? 1 : -1;
    }
  }
  return votes > 0;
}

}  // namespace

void normalize_rocm_grids(Recording& recording) {
  // Its first rocprofiler-sdk back end wrote the workgroup as "grid" and the work-items as "block".
  const bool swapped = std::ranges::any_of(
      recording.geometries, [](const Geometry& geometry) { return geometry.threads() > kMaxWorkgroupThreads; });
  if (!swapped && !keeps_work_items(recording)) return;

  const std::vector<Geometry> recorded = std::exchange(recording.geometries, {});
  GeometryTable table(recording);
  const auto convert = [&](Index& position, bool in_work_items) {
    if (position == kNone) return;
    Geometry geometry = recorded[position];
    if (swapped) std::swap(geometry.grid, geometry.block);
    position = table.intern(swapped || in_work_items ? from_work_items(geometry) : geometry);
  };
  for (Gpu& gpu : recording.gpus) {
    for (GpuEvent& event : gpu.events) convert(event.geometry, launched_with_work_items(recording, gpu, event));
  }
  for (HostTimeline& host : recording.hosts) {
    for (HostCall& call : host.calls) convert(call.geometry, takes_work_items(recording, call));
  }
}

}  // namespace gpuwhy::pytorch
