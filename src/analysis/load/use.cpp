#include "analysis/load/use.hpp"

#include <algorithm>
#include <map>

#include "analysis/findings/telemetry/rules.hpp"
#include "analysis/load/bill.hpp"
#include "analysis/load/gpu_label.hpp"
#include "analysis/load/gpu_use.hpp"
#include "analysis/load/weighted_mean.hpp"
#include "analysis/load/xid_errors.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kBusyCpu = 0.8;
constexpr double kLargeImbalance = 0.2;
constexpr double kNotableSilence = 0.01;

template <typename Test>
bool any_use(const Report& report, const Test& test) {
  return std::any_of(report.gpus.begin(), report.gpus.end(),
                     [&](const GpuReport& gpu) { return gpu.use && test(*gpu.use); });
}

// Without a host's name, the GPUs of one file are taken to share a host.
std::vector<HostUse> group_by_host(const Report& report) {
  std::vector<HostUse> hosts;
  std::map<std::pair<std::string, std::size_t>, std::size_t> places;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    const GpuReport& gpu = report.gpus[i];
    if (!gpu.use) continue;
    const std::string& name = gpu.device.host;
    const auto [place, added] = places.try_emplace({name, name.empty() ? gpu.recording : 0}, hosts.size());
    if (added) hosts.push_back({.name = name});
    hosts[place->second].gpus.push_back(i);
  }
  return hosts;
}

void sum_up(HostUse& host, const Report& report) {
  const auto mean = [&](const auto& of) {
    WeightedMean result;
    for (const std::size_t gpu : host.gpus) result.add(of(*report.gpus[gpu].use));
    return result.value();
  };
  for (const auto part : {&Saturation::power, &Saturation::heat, &Saturation::estimate, &Saturation::value}) {
    host.saturation.*part = mean([&](const GpuUse& use) { return use.saturation.*part; });
  }
  host.utilization = mean([](const GpuUse& use) { return use.utilization; });
  host.cpu_utilization = mean([](const GpuUse& use) { return use.mean[Metric::host_cpu_util]; });
  if (host.saturation.value) host.saturation.evidence = Evidence::measured;
  host.power_watts = 0;
  for (const std::size_t gpu : host.gpus) {
    const GpuUse& use = *report.gpus[gpu].use;
    if (use.saturation.value) host.saturation.evidence = std::min(host.saturation.evidence, use.saturation.evidence);
    const std::optional<double>& watts = use.mean[Metric::power_watts];
    host.power_watts = watts && host.power_watts ? std::optional(*host.power_watts + *watts) : std::nullopt;
  }
  if (host.cpu_utilization && host.utilization) host.imbalance = *host.cpu_utilization - *host.utilization;
  host.cpu_bound = host.cpu_utilization >= kBusyCpu && host.imbalance >= kLargeImbalance;
  host.state = state_of(mean([](const GpuUse& use) { return activity_of(use.mean); }), host.saturation);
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
  if (gpu.faults.remap_failed) {
    faults.emplace_back("could not replace a failing row of its memory by a spare: drain it and have it tested");
  }
  return faults;
}

void warn_of_faults(Report& report, std::span<const Recording> recordings) {
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    GpuReport& gpu = report.gpus[i];
    if (!gpu.use) continue;
    const Gpu& recorded = recordings[gpu.telemetry_recording].gpus[gpu.telemetry_gpu];
    for (const std::string& fault : faults_of(recorded)) {
      gpu.use->state = UseState::faulty;
      report.warnings.add(WarningId::gpu_fault, "{} {}", gpu_label(report, i), fault);
    }
    const double silent = recorded.telemetry.silent_share();
    if (gpu.use->energy_joules && silent >= kNotableSilence && recorded.faults.failed_polls == 0) {
      report.warnings.add(WarningId::missing_data,
                          "{} gave no load or power for {} of the time, which its figures leave out",
                          gpu_label(report, i), format_percent(silent));
    }
  }
}

}  // namespace

void add_use(Report& report, std::span<const Recording> recordings, const AnalysisOptions& options) {
  for (GpuReport& gpu : report.gpus) {
    const Gpu& recorded = recordings[gpu.telemetry_recording].gpus[gpu.telemetry_gpu];
    if (!recorded.telemetry.empty()) gpu.use = use_of(recorded, gpu.peaks.spec, options.limits);
  }
  report.hosts = group_by_host(report);
  for (HostUse& host : report.hosts) sum_up(host, report);
  add_errors(report, recordings);
  warn_of_faults(report, recordings);
  for (HostUse& host : report.hosts) {
    for (const std::size_t gpu : host.gpus) {
      if (const UseState state = report.gpus[gpu].use->state; state > UseState::healthy)
        host.state = std::max(host.state, state);
    }
  }
  add_use_findings(report, recordings);
  if (options.price_per_hour) report.cost = bill_of(report, *options.price_per_hour);
}

bool only_logs(const Report& report) {
  return std::all_of(report.gpus.begin(), report.gpus.end(),
                     [](const GpuReport& gpu) { return !gpu.ledger && gpu.kernels.empty(); });
}

std::string log_evidence(const Report& report) {
  if (report.hosts.empty()) return "the kernel's log";
  if (any_use(report, [](const GpuUse& use) { return use.saturation.evidence == Evidence::measured; })) {
    return "sampled counters of the whole GPU";
  }
  const bool inferred = any_use(report, [](const GpuUse& use) { return use.saturation.value.has_value(); });
  return inferred ? "a log of power and heat" : "a monitoring log";
}

std::string log_learn_more(const Report& report) {
  if (report.hosts.empty()) return "To see the load when an error struck, name a monitoring log beside this one";
  if (any_use(report,
              [](const GpuUse& use) { return use.mean[Metric::power_watts] && !is_reliable(use.saturation); })) {
    return "For saturation, name the card with --gpu, or give --power-limit and --max-temp";
  }
  if (any_use(report, [](const GpuUse& use) { return !is_reliable(use.saturation); })) {
    return "For saturation, log power and its limit too. For kernels: gpuwhy run -- COMMAND";
  }
  if (any_use(report, [](const GpuUse& use) { return !use.utilization && !use.mig_instances.empty(); })) {
    return "Under MIG only counters show utilization: dcgmi dmon -e 1001,1002,1004,1005";
  }
  return report.gpus.front().device.vendor == Vendor::amd ? "For kernels: rocprofv3 --kernel-trace -- COMMAND"
                                                          : "For kernels: gpuwhy run -- COMMAND";
}

}  // namespace gpuwhy
