#include "analysis/findings/telemetry_rule.hpp"
#include "analysis/load/gpu_use.hpp"
#include "base/format.hpp"
#include "model/weighted_mean.hpp"

namespace gpuwhy {
namespace {

// Every job starts up and saves checkpoints, so less time without work than this is not worth a word.
constexpr double kLeastUnused = 0.25;
constexpr double kMostlyIdle = 0.5;
// More than the driver and a desktop keep for themselves.
constexpr double kHeldBytes = 1e9;
constexpr double kHeldShare = 0.05;

// What kept the GPU from others while it idled; empty if nothing did.
std::string holder_of(const GpuTelemetry& it) {
  const auto while_idle = [&](Metric metric) {
    return mean_over(it.recorded.telemetry,
                     [&](const Reading& r) { return is_idle(r) == true ? r[metric] : std::nullopt; });
  };
  const std::optional<double> bytes = while_idle(Metric::memory_used_bytes);
  const std::optional<double> share = while_idle(Metric::memory_used_share);
  const std::string& workload = it.gpu.use->workload;
  const std::string who = workload.empty() ? "a program" : workload;
  if (bytes >= kHeldBytes) return fmt::format("{} held {} of its memory", who, format_bytes(bytes));
  if (!bytes && share >= kHeldShare) return fmt::format("{} held {} of its memory", who, format_percent(share));
  return workload.empty() ? "" : workload + " held it";
}

double idle_instance_share(const GpuUse& use) {
  WeightedMean share;
  for (const MigUse& instance : use.mig_instances) {
    if (instance.judgement.busy) share.add(instance.judgement.condition == Condition::idle);
  }
  return share.value().value_or(0);
}

}  // namespace

std::optional<Finding> rules::idle_gpu(const GpuTelemetry& it) {
  // A timeline says why the GPU waited, and its own findings claim that time.
  if (!it.gpu.use || it.beside_kernels) return std::nullopt;
  const std::optional<double> activity = it.gpu.use->judgement.busy;
  if (!activity || 1 - *activity < kLeastUnused) return std::nullopt;
  const double unused = 1 - *activity;
  const double idle = std::min(std::max(it.gpu.use->idle_share.value_or(0), idle_instance_share(*it.gpu.use)), unused);
  Finding finding{.saving = {(idle + unused) / 2, idle, unused}};
  ActionId action = ActionId::feed_gpu;
  finding.evidence = Evidence::measured;
  if (!it.gpu.use->mig_instances.empty()) {
    finding.summary = fmt::format("On average {} of the GPU's MIG slices had no work.", format_percent(unused));
    action = ActionId::use_idle_instances;
  } else if (idle >= unused / 2) {
    const std::string holder = holder_of(it);
    finding.summary = fmt::format("The GPU sat idle {} of the time{}.", format_percent(idle),
                                  holder.empty() ? "" : " while " + holder);
    action = idle < kMostlyIdle ? ActionId::find_waits : holder.empty() ? ActionId::release_gpu : ActionId::free_holder;
  } else {
    finding.summary =
        fmt::format("The GPU had no kernel to run {} of the time, mostly in short gaps.", format_percent(unused));
  }

  if (it.host != nullptr && it.host->cpu_bound) {
    finding.summary += fmt::format(" The host's CPUs were {} busy.", format_percent(it.host->cpu_utilization));
    action = ActionId::relieve_cpus;
  }
  finding.advise({action});
  return finding;
}

}  // namespace gpuwhy
