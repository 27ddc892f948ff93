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
bool launched_with_work_items(const Recording& recording, const Gpu& gpu, const GpuEvent& event) {
  if (event.launch == kNone || event.geometry == kNone) return false;
  const std::string_view call = recording.names[recording.hosts[gpu.host].calls[event.launch].name];
  return call == "hipExtModuleLaunchKernel" || call == "hipHccModuleLaunchKernel";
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
  for (Gpu& gpu : recording.gpus) {
    for (GpuEvent& event : gpu.events) {
      if (event.geometry == kNone) continue;
      Geometry geometry = recorded[event.geometry];
      if (swapped) std::swap(geometry.grid, geometry.block);
      if (swapped || launched_with_work_items(recording, gpu, event)) geometry = from_work_items(geometry);
      event.geometry = table.intern(geometry);
    }
  }
}

}  // namespace gpuwhy::pytorch
