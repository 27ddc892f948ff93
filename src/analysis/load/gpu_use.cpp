#include "analysis/load/gpu_use.hpp"

#include <algorithm>
#include <numeric>

#include "model/weighted_mean.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kHistoryLength = 240;

// Each part is clamped to its scale, so it is worked out per reading and then averaged.
Saturation mean_saturation(const TelemetrySeries& series, const Reading& mean, const Limits& limits) {
  Saturation result = saturation_of(mean, limits);
  WeightedMean power, heat, powered, any;
  for (std::size_t i = 0; i < series.track().size(); ++i) {
    const Reading& reading = series.track()[i];
    const double weight = series.weights()[i];
    const Saturation now = saturation_of(reading, limits);
    power.add(now.power, weight);
    heat.add(now.heat, weight);
    if (!reading[Metric::gpu_util] && mean[Metric::gpu_util]) continue;
    any.add(now.estimate, weight);
    if (now.power) powered.add(now.estimate, weight);
  }
  result.power = power.value();
  result.heat = heat.value();
  if (const std::optional<double> estimate = (result.power ? powered : any).value()) result.estimate = estimate;
  if (result.evidence == Evidence::inferred) result.value = result.estimate;
  return result;
}

std::optional<double> throttled_share(const TelemetrySeries& series, std::uint32_t reasons, Metric share,
                                      Metric seconds) {
  if (const std::optional<double> stated = series.mean(share)) return stated;
  const std::optional<double> counted = series.rate(seconds);
  return std::max(series.throttled_share(reasons), counted ? std::optional(std::min(*counted, 1.0)) : std::nullopt);
}

// A counter of throttled time says as much as the reasons would.
Reading with_counted_throttling(Reading mean, const TelemetrySeries& series) {
  const std::uint32_t counted = throttle::usual([&](std::uint32_t reason) {
    return reason == throttle::kSoftwareThermal   ? series.rate(Metric::thermal_throttled_seconds)
           : reason == throttle::kHardwareThermal ? series.rate(Metric::hardware_thermal_seconds)
           : reason == throttle::kPowerBrake      ? series.rate(Metric::power_brake_seconds)
                                                  : std::nullopt;
  });
  std::optional<double>& reasons = mean[Metric::throttle_reasons];
  if (counted != 0) reasons = static_cast<std::uint32_t>(reasons.value_or(0)) | counted;
  return mean;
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

MigUse use_of(const MigInstance& instance, const std::optional<SmRates>& rates) {
  const Reading mean = instance.telemetry.mean();
  const Saturation saturation = saturation_of(mean, {});
  return {instance.id,
          instance.profile,
          instance.tenant,
          {.utilization = utilization_of(mean), .saturation = saturation.value, .memory_share = memory_share_of(mean)},
          judge(mean, saturation, rates)};
}

}  // namespace

std::optional<bool> is_idle(const Reading& reading) {
  const Judgement judgement = judge(reading, {}, std::nullopt);
  return judgement.busy ? std::optional(judgement.condition == Condition::idle) : std::nullopt;
}

std::optional<bool> is_false_busy(const Reading& reading, const Limits& limits) {
  const Saturation saturation = saturation_of(reading, limits);
  // Without SM activity, quiet tensor cores and memory leave room for FP32 math, which only power would show.
  if (!utilization_of(reading) || (!reading[Metric::sm_active] && !saturation.power)) return std::nullopt;
  return judge(reading, saturation, std::nullopt).condition == Condition::falsely_busy;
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

GpuUse use_of(const Gpu& gpu, const DeviceSpec* spec, const LimitOptions& options) {
  const TelemetrySeries& series = gpu.telemetry;
  GpuUse use{.readings = series.count(), .workload = gpu.tenant, .mean = series.mean()};
  use.duration_ns = series.duration();
  use.utilization = utilization_of(use.mean);
  const std::optional<SmRates> rates = sm_rates(gpu.device, spec);
  use.limits = limits_for(series, spec, gpu.device.vendor, rates, options);
  // Each die draws half of what the board can.
  use.limits.power_reach = (1 + gpu.power_sensor.other_die_util.value_or(1)) / 2;
  use.power_on_other_die = gpu.power_sensor.on_other_die;
  // Heat alone may clear a GPU, but not one with a broken sensor.
  if (gpu.power_sensor.failed) use.limits.idle_watts = use.limits.idle_c = std::nullopt;
  use.saturation = mean_saturation(series, use.mean, use.limits);
  use.judgement = judge(with_counted_throttling(use.mean, series), use.saturation, rates);
  use.state = state_of(use.judgement);
  use.held_clock = held_clock_in(series, {spec, options.power_limit_watts});
  if (use.held_clock && use.held_clock->sick()) {
    use.state = use.held_clock->cause == ClockHold::false_power_cap ? UseState::faulty : UseState::throttled;
  }
  use.idle_share = mean_over(series, is_idle);
  use.false_busy_share = mean_over(series, [&](const Reading& r) { return is_false_busy(r, use.limits); });
  use.power_capped_share =
      throttled_share(series, throttle::kPowerCap, Metric::power_capped_share, Metric::power_throttled_seconds);
  for (const Metric counter : kFaultCounters) {
    use.slowed_share =
        std::max(use.slowed_share, throttled_share(series, throttle::kFaults, Metric::heat_slowed_share, counter));
  }
  Reading peak;
  for (const Metric metric : {Metric::memory_used_bytes, Metric::memory_total_bytes, Metric::memory_used_share}) {
    peak[metric] = series.max(metric);
  }
  use.peak_memory_share = memory_share_of(peak, gpu.device.memory_bytes);
  use.energy_joules = energy_of(series);
  for (const MigInstance& instance : gpu.mig_instances) use.mig_instances.push_back(use_of(instance, rates));
  if (!series.empty()) use.history = history_of(series, use);
  return use;
}

}  // namespace gpuwhy
