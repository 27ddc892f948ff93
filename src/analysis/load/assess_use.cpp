#include "analysis/load/assess_use.hpp"

#include <algorithm>
#include <utility>

#include "analysis/load/gpu_use.hpp"
#include "analysis/load/hosts.hpp"
#include "analysis/load/logged_time.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kNotableSilence = 0.01;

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
                     const LimitOptions& limits) {
  UseReport result;
  result.gpus.reserve(gpus.size());
  for (const WatchedGpu& gpu : gpus) {
    std::optional<GpuUse>& use = result.gpus.emplace_back();
    if (!gpu.recorded.telemetry.empty()) use = use_of(gpu.recorded, gpu.spec, limits);
  }
  result.hosts = group_by_host(gpus, result.gpus, recordings);
  relate_views(gpus, recordings, result);
  for (HostUse& host : result.hosts) sum_up(host, result.gpus);

  XidErrors found = find_xid_errors(recordings, gpus, result);
  for (const XidError& error : found.errors) {
    for (const std::size_t host : error.struck_hosts) mark(result.hosts[host].state, error.info.xid_class);
    for (const std::size_t gpu : error.struck_gpus) mark(result.gpus[gpu]->state, error.info.xid_class);
  }
  result.errors = std::move(found.errors);
  result.warnings.append(found.warnings);

  for (HostUse& host : result.hosts) {
    for (const std::size_t gpu : host.gpus) {
      GpuUse& use = *result.gpus[gpu];
      if (!faults_of(gpus[gpu].recorded).empty()) use.state = UseState::faulty;
      if (use.state >= UseState::overloaded) host.state = std::max(host.state, use.state);
    }
  }
  return result;
}

Warnings warnings_on(const Gpu& recorded, const GpuUse& use, std::string_view label) {
  Warnings warnings;
  for (const std::string& fault : faults_of(recorded)) warnings.add(WarningId::gpu_fault, "{} {}", label, fault);
  const double silent = recorded.telemetry.silent_share();
  if (use.energy_joules && silent >= kNotableSilence && recorded.faults.failed_polls == 0) {
    warnings.add(WarningId::missing_data, "{} gave no load or power for {} of the time, which its figures leave out",
                 label, format_percent(silent));
  }
  return warnings;
}

}  // namespace gpuwhy
