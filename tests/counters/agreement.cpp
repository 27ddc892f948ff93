#include "agreement.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "analysis/counters/attribution.hpp"
#include "analysis/kernels/kernel_class.hpp"
#include "base/error.hpp"
#include "import/formats/ncu/launches.hpp"
#include "model/counter_means.hpp"

namespace gpuwhy::test {
namespace {

// A shorter run of equal geometries could be chance.
constexpr std::size_t kShortestRun = 8;

using Shape = std::pair<double, double>;  // blocks and threads

Shape shape_of(const Geometry& geometry) { return {geometry.blocks(), geometry.threads()}; }

std::vector<GpuEvent> kernels_in_order(const Gpu& gpu) {
  std::vector<GpuEvent> kernels;
  std::copy_if(gpu.events.begin(), gpu.events.end(), std::back_inserter(kernels),
               [](const GpuEvent& event) { return event.kind == EventKind::kernel && event.geometry != kNone; });
  std::sort(kernels.begin(), kernels.end(), [](const auto& a, const auto& b) { return a.start < b.start; });
  return kernels;
}

// Where in `ours` the longest prefix of `theirs` stands, and its length.
std::pair<std::size_t, std::size_t> longest_run(std::span<const Shape> ours, std::span<const Shape> theirs) {
  std::pair<std::size_t, std::size_t> best;
  for (std::size_t start = 0; start < ours.size() && best.second < theirs.size(); ++start) {
    const auto end = std::mismatch(theirs.begin(), theirs.end(), ours.begin() + start, ours.end()).first;
    if (static_cast<std::size_t>(end - theirs.begin()) > best.second) best = {start, end - theirs.begin()};
  }
  return best;
}

std::map<KernelKind, CounterMeans> match_launches(const Recording& recording, const std::vector<GpuEvent>& kernels,
                                                  const std::vector<ProfiledLaunch>& launches, double peak_gbps) {
  std::vector<Shape> ours(kernels.size());
  std::vector<Shape> theirs(launches.size());
  for (std::size_t i = 0; i < ours.size(); ++i) ours[i] = shape_of(recording.geometries[kernels[i].geometry]);
  for (std::size_t i = 0; i < theirs.size(); ++i) theirs[i] = shape_of(launches[i].geometry.value_or(Geometry{}));

  std::map<KernelKind, CounterMeans> means;
  for (std::size_t next = 0; next < theirs.size();) {
    const auto [start, length] = longest_run(ours, std::span(theirs).subspan(next));
    for (std::size_t i = 0; length >= kShortestRun && i < length; ++i) {
      const NcuLaunch& metrics = launches[next + i].metrics;
      KernelCounters counters = metrics.counters();
      if (!metrics.duration_ns()) continue;
      if (counters.dram_bytes) counters.dram_active = *counters.dram_bytes / *metrics.duration_ns() / peak_gbps;
      means[{kernels[start + i].name, kernels[start + i].geometry}].add(counters, 1, metrics.duration_ns());
    }
    next += length >= kShortestRun ? length : 1;
  }
  return means;
}

std::optional<Activity> activity_of(const std::optional<KernelCounters>& counters) {
  if (!counters || !counters->sm_active || !counters->tensor_active || !counters->dram_active) return std::nullopt;
  return Activity{100 * *counters->sm_active, 100 * *counters->tensor_active, 100 * *counters->dram_active};
}

void add_errors(Agreement& agreement) {
  for (const ComparedKind& kind : agreement.kinds) agreement.matched += kind.share;
  for (const ComparedKind& kind : agreement.kinds) {
    for (const auto field : {&Activity::sm, &Activity::tensor, &Activity::dram}) {
      agreement.error.*field += std::abs(kind.ours.*field - kind.theirs.*field) * kind.share / agreement.matched;
    }
  }
}

}  // namespace

Agreement compare_with_ncu(const Recording& recording, const Gpu& gpu, const std::string& ncu_csv_path) {
  const Peaks peaks = peaks_for(gpu.device, {});
  if (!peaks.memory_gbps) throw Error(gpu.device.name + " is not in the device table", "add a row for it");
  const Attribution attribution = attribute_counters(recording, gpu, peaks);
  const std::vector<GpuEvent> kernels = kernels_in_order(gpu);

  const ImportOptions options;
  Recording profile;
  const auto launches = read_ncu_launches(*open_input(ncu_csv_path, options), profile);

  std::map<KernelKind, double> times;
  double total = 0;
  for (const GpuEvent& kernel : kernels) {
    times[{kernel.name, kernel.geometry}] += static_cast<double>(kernel.end - kernel.start);
    total += static_cast<double>(kernel.end - kernel.start);
  }
  Agreement agreement;
  for (const auto& [kind, means] : match_launches(recording, kernels, launches, *peaks.memory_gbps)) {
    const AttributedKind* attributed = attribution.find(kind.name, kind.geometry);
    const auto ours = attributed != nullptr ? activity_of(attributed->counters) : std::nullopt;
    const auto theirs = activity_of(means.result());
    if (!ours || !theirs) continue;
    agreement.kinds.push_back({short_kernel_name(recording.names[kind.name]), times[kind] / total, *ours, *theirs});
  }
  std::sort(agreement.kinds.begin(), agreement.kinds.end(), [](auto& a, auto& b) { return a.share > b.share; });
  add_errors(agreement);
  return agreement;
}

}  // namespace gpuwhy::test
