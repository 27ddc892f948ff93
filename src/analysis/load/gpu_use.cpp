#include "analysis/load/gpu_use.hpp"

#include <algorithm>
#include <numeric>

#include "analysis/load/weighted_mean.hpp"

namespace gpuwhy {
namespace {

constexpr double kBusyUtilization = 0.8;
// Spinning and tiny grids came to at most 0.15 once power had settled, and full kernels to at least 0.6 (H200).
constexpr double kFalseBusySaturation = 0.3;
constexpr std::size_t kHistoryLength = 240;

std::optional<double> memory_share_of(const Reading& reading, std::optional<double> total) {
  if (reading[Metric::memory_total_bytes]) total = reading[Metric::memory_total_bytes];
  const std::optional<double>& used = reading[Metric::memory_used_bytes];
  return used && total > 0.0 ? *used / *total : reading[Metric::memory_used_share];
}

// Each part is clamped to its scale, so it is worked out per reading and then averaged.
Saturation mean_saturation(const TelemetrySeries& series, const Reading& mean, const Limits& limits) {
  Saturation result = saturation_of(mean, limits);
  result.power = mean_over(series, [&](const Reading& r) { return saturation_of(r, limits).power; });
  result.heat = mean_over(series, [&](const Reading& r) { return saturation_of(r, limits).heat; });
  const std::optional<double> estimate = mean_over(series, [&](const Reading& reading) {
    const Saturation now = saturation_of(reading, limits);
    const bool whole = (now.power || !result.power) && (reading[Metric::gpu_util] || !mean[Metric::gpu_util]);
    return whole ? now.estimate : std::nullopt;
  });
  if (estimate) result.estimate = estimate;
  if (result.evidence == Evidence::inferred) result.value = result.estimate;
  return result;
}

std::optional<double> throttled_share(const TelemetrySeries& series, std::uint32_t reasons, Metric share,
                                      Metric seconds) {
  if (const std::optional<double> stated = series.mean(share)) return stated;
  const std::optional<double> counted = series.rate(seconds);
  return std::max(series.throttled_share(reasons), counted ? std::optional(std::min(*counted, 1.0)) : std::nullopt);
}

std::optional<double> energy_of(const TelemetrySeries& series) {
  const std::optional<double> counted = series.rate(Metric::energy_joules);
  const std::optional<double> watts = counted > 0.0 ? counted : series.mean(Metric::power_watts);
  if (!watts || !series.duration()) return std::nullopt;
  const double seconds = (1 - series.silent_share()) * static_cast<double>(*series.duration()) / kSecond;
  return std::max(*watts * seconds, series.rise(Metric::energy_joules).value_or(0));  // a counter runs on in silence
}

std::vector<Load> history_of(const TelemetrySeries& series, const GpuUse& use) {
  const std::vector<double>& weights = series.weights();
  const std::size_t length = std::min(kHistoryLength, weights.size());
  const double stretch = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(length);
  std::vector<Load> history;
  std::size_t next = 0;
  double reached = 0;
  for (std::size_t i = 1; i <= length; ++i) {
    std::vector<Load> loads;
    for (; next < weights.size() && reached + weights[next] / 2 < stretch * static_cast<double>(i);
         reached += weights[next++]) {
      loads.push_back(load_of(series.track()[next], use));
    }
    history.push_back(loads.empty() && !history.empty() ? history.back() : mean_load(loads));
  }
  return history;
}

MigUse use_of(const MigInstance& instance) {
  const Reading mean = mean_reading(instance.telemetry);
  return {instance.id,
          instance.profile,
          instance.workload,
          {.utilization = utilization_of(mean),
           .saturation = saturation_of(mean, {}).value,
           .memory_share = memory_share_of(mean, std::nullopt)}};
}

}  // namespace

std::string_view name_of(UseState state) {
  constexpr std::string_view kNames[] = {"unknown",     "idle",    "underused",  "busy",
                                         "unsaturated", "healthy", "overloaded", "faulty"};
  return kNames[static_cast<std::size_t>(state)];
}

std::optional<double> activity_of(const Reading& reading) {
  const std::optional<double> utilization = utilization_of(reading);
  if (!utilization) return std::nullopt;
  return std::max({utilization, reading[Metric::encoder_util], reading[Metric::decoder_util]});
}

std::optional<bool> is_idle(const Reading& reading) {
  const std::optional<double> activity = activity_of(reading);
  return activity ? std::optional(*activity <= kIdleActivity) : std::nullopt;
}

std::optional<bool> is_false_busy(const Reading& reading, const Limits& limits) {
  const std::optional<double> utilization = utilization_of(reading);
  const Saturation saturation = saturation_of(reading, limits);
  // Without SM activity, quiet tensor cores and memory leave room for FP32 math, which only power would show.
  if (!utilization || (!reading[Metric::sm_active] && !saturation.power)) return std::nullopt;
  return *utilization >= kBusyUtilization && saturation.value < kFalseBusySaturation;
}

Load load_of(const Reading& reading, const GpuUse& use) {
  const Saturation saturation = saturation_of(reading, use.limits);
  const bool same_kind = use.saturation.evidence != Evidence::measured || saturation.evidence == Evidence::measured;
  return {utilization_of(reading), same_kind ? saturation.value : std::nullopt, reading[Metric::power_watts],
          reading[Metric::temperature_c], memory_share_of(reading, use.mean[Metric::memory_total_bytes])};
}

Load mean_load(const std::vector<Load>& loads) {
  Load result;
  for (const auto part :
       {&Load::utilization, &Load::saturation, &Load::power_watts, &Load::temperature_c, &Load::memory_share}) {
    WeightedMean mean;
    for (const Load& load : loads) mean.add(load.*part);
    result.*part = mean.value();
  }
  return result;
}

bool is_reliable(const Saturation& saturation) { return saturation.evidence == Evidence::measured || saturation.power; }

UseState state_of(std::optional<double> utilization, const Saturation& saturation) {
  const std::optional<double> filled = is_reliable(saturation) ? saturation.value : std::nullopt;
  if (filled > kHealthySaturation) return UseState::healthy;
  if (!utilization) return filled ? UseState::underused : UseState::unknown;
  if (*utilization <= kIdleActivity) return UseState::idle;
  if (*utilization < kBusyUtilization) return UseState::underused;
  return filled ? UseState::unsaturated : UseState::busy;
}

GpuUse use_of(const Gpu& gpu, const DeviceSpec* spec, const LimitOptions& options) {
  const TelemetrySeries& series = gpu.telemetry;
  GpuUse use{.readings = series.count(), .workload = gpu.workload, .mean = mean_reading(series)};
  use.duration_ns = series.duration();
  use.utilization = utilization_of(use.mean);
  use.limits = limits_for(series, spec, gpu.device.vendor, options);
  use.saturation = mean_saturation(series, use.mean, use.limits);
  use.state = state_of(activity_of(use.mean), use.saturation);
  use.idle_share = mean_over(series, is_idle);
  use.false_busy_share = mean_over(series, [&](const Reading& r) { return is_false_busy(r, use.limits); });
  use.power_capped_share =
      throttled_share(series, throttle::kPowerCap, Metric::power_capped_share, Metric::power_throttled_seconds);
  use.slowed_share =
      throttled_share(series, throttle::kFaults, Metric::heat_slowed_share, Metric::thermal_throttled_seconds);
  Reading peak;
  for (const Metric metric : {Metric::memory_used_bytes, Metric::memory_total_bytes, Metric::memory_used_share}) {
    peak[metric] = series.max(metric);
  }
  use.peak_memory_share = memory_share_of(peak, gpu.device.memory_bytes);
  use.energy_joules = energy_of(series);
  for (const MigInstance& instance : gpu.mig_instances) use.mig_instances.push_back(use_of(instance));
  if (!series.empty()) use.history = history_of(series, use);
  return use;
}

}  // namespace gpuwhy
