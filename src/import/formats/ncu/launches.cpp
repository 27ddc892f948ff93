#include "import/formats/ncu/launches.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "import/core/sense/counters.hpp"
#include "import/core/timeline/tables.hpp"
#include "model/counter_means.hpp"
#include "model/weighted_mean.hpp"

namespace gpuwhy {
namespace {

constexpr double kLongestTotal = 1e17;

constexpr std::string_view kLearnMore =
    "For tensor activity, bytes and the GPU's name: ncu --set full --csv --page raw. "
    "For those and idle time, at full speed: gpuwhy run -- COMMAND";
constexpr std::string_view kLearnIdleTime =
    "Nsight Compute replays kernels one by one, by default at the base clock. For idle time: gpuwhy run -- COMMAND";

struct Kind {
  std::int64_t calls = 0;
  WeightedMean duration_ns;
  CounterMeans counters;
};

struct Device {
  DeviceInfo info{.vendor = Vendor::nvidia};
  sense::Ceilings ceilings;
  std::vector<double> peaks_gbps;
  std::map<std::pair<NameId, std::optional<Geometry>>, Kind> kinds;
  std::vector<const Kind*> order;
  bool summed = false;  // some row stands for several launches, so their order is lost
};

std::uint32_t whole(std::optional<double> value) {
  return static_cast<std::uint32_t>(std::min(value.value_or(0), 4e9));
}

std::optional<Geometry> geometry_of(const ProfiledLaunch& launch) {
  const NcuLaunch& metrics = launch.metrics;
  std::optional<Geometry> geometry = launch.geometry;
  if (!geometry && metrics.get(NcuMetric::blocks) >= 1 && metrics.get(NcuMetric::threads) >= 1) {
    geometry = Geometry{{whole(metrics.get(NcuMetric::blocks)), 1, 1}, {whole(metrics.get(NcuMetric::threads)), 1, 1}};
  }
  if (!geometry) return std::nullopt;
  geometry->registers = whole(metrics.get(NcuMetric::registers));
  geometry->shared_bytes =
      whole(metrics.get(NcuMetric::static_shared).value_or(0) + metrics.get(NcuMetric::dynamic_shared).value_or(0));
  return geometry;
}

void describe(DeviceInfo& info, const ProfiledLaunch& launch, const StringPool& names) {
  if (launch.device_name != 0) info.name = names[launch.device_name];
  if (const auto index = parse_number(names[launch.device]); index >= 0 && index < 4096) {
    info.index = static_cast<int>(*index);
  } else if (info.name.empty()) {
    info.name = names[launch.device];
  }
  if (launch.capability > 0 && launch.capability < 100) {
    const auto tenths = static_cast<int>(std::lround(*launch.capability * 10));
    info.compute_major = tenths / 10;
    info.compute_minor = tenths % 10;
  }
  if (const auto sms = launch.metrics.get(NcuMetric::sms); sms >= 1 && sms < 65536) info.sms = static_cast<int>(*sms);
  if (const auto bytes = launch.metrics.get(NcuMetric::memory_bytes)) info.memory_bytes = bytes;
  if (const auto khz = launch.metrics.get(NcuMetric::max_clock_khz); khz > 0) info.max_clock_mhz = *khz / 1e3;
  if (const auto khz = launch.metrics.get(NcuMetric::memory_clock_khz); khz > 0) info.memory_clock_mhz = *khz / 1e3;
  if (const auto bits = launch.metrics.get(NcuMetric::memory_bus_bits); bits >= 1 && bits < 1e6) {
    info.memory_bus_bits = static_cast<int>(*bits);
  }
}

// The details page does not name the GPU, but its architecture, SM count and bandwidth together can.
void name_by_properties(Device& device, Warnings& warnings) {
  DeviceInfo& info = device.info;
  if (!info.name.empty() || !info.compute_major || device.peaks_gbps.empty()) return;
  const DeviceSpec* found = identify_by_bandwidth(info, quantile(device.peaks_gbps, 0.5));
  if (found == nullptr) return;
  info.name = found->name;
  warnings.add(WarningId::unknown_gpu,
               "the file names no GPU; its architecture, SMs and bandwidth are those of the {}, and "
               "--gpu overrides that",
               found->name);
}

void add_gpu(const Device& device, GeometryTable& geometries, Recording& recording) {
  Gpu& gpu = recording.gpus.emplace_back();
  gpu.device = device.info;
  std::map<const Kind*, Index> index_of;
  for (const auto& [key, kind] : device.kinds) {
    index_of[&kind] = static_cast<Index>(gpu.kernel_totals.size());
    KernelTotals totals{.name = key.first, .calls = kind.calls, .counters = kind.counters.result()};
    if (key.second) totals.geometry = geometries.intern(*key.second);
    if (const auto ns = kind.duration_ns.value()) {
      totals.time_ns = std::llround(std::min(*ns * kind.calls, kLongestTotal));
    }
    gpu.kernel_totals.push_back(totals);
  }
  if (device.summed) return;
  for (const Kind* kind : device.order) gpu.launch_order.push_back(index_of[kind]);
}

}  // namespace

void add_launches(const std::vector<ProfiledLaunch>& launches, Recording& recording) {
  std::map<std::string_view, Device> devices;
  std::int64_t untimed = 0;
  std::int64_t upper_bounds = 0;
  std::int64_t unclocked = 0;
  bool complete = true;
  sense::Screen screen;
  for (const ProfiledLaunch& launch : launches) {
    Device& device = devices[recording.names[launch.device]];
    describe(device.info, launch, recording.names);
    if (device.order.empty()) device.ceilings = sense::ceilings_of(device.info);
    if (const auto gbps = launch.metrics.peak_gbps()) device.peaks_gbps.push_back(*gbps);
    Kind& kind = device.kinds[{launch.name, geometry_of(launch)}];
    const auto calls = static_cast<double>(launch.calls);
    KernelCounters counters = launch.metrics.counters();
    std::optional<double> time_ns = launch.metrics.duration_ns();
    screen.count("metric", launch.metrics.impossible_values());
    if (!time_ns && launch.metrics.get(NcuMetric::duration) > 0) screen.count("duration or cycles");
    sense::check_duration(time_ns, counters, screen);
    sense::check_call(counters, time_ns, device.ceilings, screen);
    kind.duration_ns.add(time_ns, calls);
    if (time_ns) *time_ns *= calls;
    kind.calls += launch.calls;
    device.order.push_back(&kind);
    device.summed = device.summed || launch.calls != 1;
    kind.counters.add(counters, calls, time_ns);
    if (!time_ns) untimed += launch.calls;
    if (counters.tensor_active > 0 && !counters.clock_mhz && !counters.flops) unclocked += launch.calls;
    if (launch.metrics.tensor_is_upper_bound()) upper_bounds += launch.calls;
    complete =
        complete && counters.tensor_active && counters.clock_mhz && counters.dram_bytes && !device.info.name.empty();
  }

  screen.warn(recording.warnings);
  GeometryTable geometries(recording);
  for (auto& entry : devices) {
    name_by_properties(entry.second, recording.warnings);
    add_gpu(entry.second, geometries, recording);
  }
  recording.warnings.add_count(WarningId::missing_data,
                               "{} came without a duration and its unit: add gpu__time_duration.sum to --metrics",
                               untimed, "kernel call");
  recording.warnings.add_count(
      WarningId::missing_counters,
      "{} used tensor cores at an unknown clock: for FLOPs, add gpc__cycles_elapsed.avg.per_second to --metrics",
      unclocked, "kernel call");
  recording.warnings.add_count(
      WarningId::uncertain_counters,
      "{} came with tensor activity only as a share of the cycles in which an SM was active, an upper bound",
      upper_bounds, "kernel call");
  recording.learn_more = complete ? kLearnIdleTime : kLearnMore;
}

}  // namespace gpuwhy
