#include "analysis/load/assess_use.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/load/gpu_use.hpp"
#include "base/format.hpp"
#include "model/live.hpp"

namespace gpuwhy {
namespace {

constexpr double kBusyCpu = 0.8;
constexpr double kLargeImbalance = 0.2;
constexpr double kNotableSilence = 0.01;

using Uses = std::span<const std::optional<GpuUse>>;

// Without a host's name, the GPUs of one file are taken to share a host.
std::vector<HostUse> group_by_host(std::span<const WatchedGpu> gpus, Uses uses) {
  std::vector<HostUse> hosts;
  std::map<std::pair<std::string, std::size_t>, std::size_t> places;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (!uses[i]) continue;
    const std::string& name = gpus[i].device.host;
    const auto [place, added] = places.try_emplace({name, name.empty() ? gpus[i].input : 0}, hosts.size());
    if (added) hosts.push_back({.name = name});
    hosts[place->second].gpus.push_back(i);
  }
  return hosts;
}

void sum_up(HostUse& host, Uses uses) {
  const auto mean = [&](const auto& of) {
    WeightedMean result;
    for (const std::size_t gpu : host.gpus) result.add(of(*uses[gpu]));
    return result.value();
  };
  for (const auto part : {&Saturation::power, &Saturation::heat, &Saturation::estimate, &Saturation::value}) {
    host.saturation.*part = mean([&](const GpuUse& use) { return use.saturation.*part; });
  }
  host.utilization = mean([](const GpuUse& use) { return use.utilization; });
  host.cpu_utilization = mean([](const GpuUse& use) { return use.mean[Metric::host_cpu_util]; });
  if (host.saturation.value) host.saturation.evidence = Evidence::measured;
  host.power_watts = 0;
  std::vector<Reading> means;
  for (const std::size_t gpu : host.gpus) {
    const GpuUse& use = *uses[gpu];
    means.push_back(use.mean);
    if (use.saturation.value) host.saturation.evidence = std::min(host.saturation.evidence, use.saturation.evidence);
    const std::optional<double>& watts = use.mean[Metric::power_watts];
    host.power_watts = watts && host.power_watts ? std::optional(*host.power_watts + *watts) : std::nullopt;
  }
  if (host.cpu_utilization && host.utilization) host.imbalance = *host.cpu_utilization - *host.utilization;
  host.cpu_bound = host.cpu_utilization >= kBusyCpu && host.imbalance >= kLargeImbalance;
  host.state = state_of(judge(average(means), host.saturation, std::nullopt));
}

std::vector<std::string> faults_of(const Gpu& gpu) {
  std::vector<std::string> faults;
  if (gpu.faults.failed_polls != 0) {
    faults.push_back(
        fmt::format("answered {} with \"{}\", and its figures leave that time out: drain it and reset it, "
                    "or restart the host",
                    format_count(gpu.faults.failed_polls, "poll"), gpu.faults.failure));
  }
  if (const std::optional<double> errors = gpu.telemetry.max(Metric::uncorrected_memory_errors); errors > 0.0) {
    faults.push_back(fmt::format("has had {} since its driver was loaded: drain it and reset it",
                                 format_count(static_cast<std::int64_t>(*errors), "uncorrected memory error")));
  }
  if (gpu.faults.recovery) {
    const XidInfo demand = describe_xid({kRecoveryXid, gpu.faults.recovery});
    faults.push_back(fmt::format("is not fit for work: {}. {}", demand.meaning, demand.action));
  }
  if (gpu.faults.remap_failed) {
    faults.emplace_back("could not replace a failing row of its memory by a spare: drain it and have it tested");
  }
  return faults;
}

void mark(UseState& state, XidClass xid_class) {
  if (xid_class == XidClass::capacity) state = std::max(state, UseState::overloaded);
  if (xid_class == XidClass::hardware || xid_class == XidClass::driver) state = UseState::faulty;
}

}  // namespace

UseReport assess_use(std::span<const WatchedGpu> gpus, std::span<const Recording> recordings,
                     const LimitOptions& limits, const std::function<std::string(std::size_t)>& label_of) {
  UseReport result;
  for (const WatchedGpu& gpu : gpus) {
    std::optional<GpuUse>& use = result.gpus.emplace_back();
    if (!gpu.recorded.telemetry.empty()) use = use_of(gpu.recorded, gpu.spec, limits);
  }
  result.hosts = group_by_host(gpus, result.gpus);
  for (HostUse& host : result.hosts) sum_up(host, result.gpus);

  XidErrors found = find_xid_errors(recordings, gpus, result);
  for (const XidError& error : found.errors) {
    for (const std::size_t host : error.struck_hosts) mark(result.hosts[host].state, error.info.xid_class);
    for (const std::size_t gpu : error.struck_gpus) mark(result.gpus[gpu]->state, error.info.xid_class);
  }
  result.errors = std::move(found.errors);
  result.warnings = std::move(found.warnings);

  for (HostUse& host : result.hosts) {
    for (const std::size_t gpu : host.gpus) {
      GpuUse& use = *result.gpus[gpu];
      const Gpu& recorded = gpus[gpu].recorded;
      for (const std::string& fault : faults_of(recorded)) {
        use.state = UseState::faulty;
        result.warnings.add(WarningId::gpu_fault, "{} {}", label_of(gpu), fault);
      }
      const double silent = recorded.telemetry.silent_share();
      if (use.energy_joules && silent >= kNotableSilence && recorded.faults.failed_polls == 0) {
        result.warnings.add(WarningId::missing_data,
                            "{} gave no load or power for {} of the time, which its figures leave out", label_of(gpu),
                            format_percent(silent));
      }
      if (use.state >= UseState::overloaded) host.state = std::max(host.state, use.state);
    }
  }
  return result;
}

}  // namespace gpuwhy
