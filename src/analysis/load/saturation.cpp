#include "analysis/load/saturation.hpp"

#include <algorithm>

#include "model/metric_range.hpp"

namespace gpuwhy {
namespace {

constexpr double kIdleTemperatureC = 30;
// Power and heat trail the load, so a reading with no work but above these is not yet idle.
constexpr double kHighestIdlePowerShare = 0.35;
constexpr double kHighestIdleTemperatureC = 60;
constexpr double kIdleUtilization = 0.01;
// Heat counts for less, and never lowers the estimate: it lags by many seconds, and a cool card may just be well
// cooled.
constexpr double kPowerWeight = 0.75;
// How far the estimate must exceed the counters to show work on a pipe that they do not cover.
constexpr double kUnseenWork = 0.25;

std::optional<double> positive(std::optional<double> value) { return value > 0.0 ? value : std::nullopt; }

std::optional<double> power_limit(const Reading& reading, const DeviceSpec* spec) {
  if (const auto stated = positive(reading[Metric::power_limit_watts])) return stated;
  if (reading[Metric::power_watts] > 0.0 && reading[Metric::power_share] > 0.0) {
    return *reading[Metric::power_watts] / *reading[Metric::power_share];
  }
  return spec != nullptr ? positive(spec->power_limit_watts) : std::nullopt;
}

std::optional<double> slowdown_point(const Reading& reading, const DeviceSpec* spec) {
  if (const auto stated = positive(reading[Metric::slowdown_temperature_c])) return stated;
  if (reading[Metric::temperature_c] && reading[Metric::temperature_margin_c]) {
    return *reading[Metric::temperature_c] + *reading[Metric::temperature_margin_c];
  }
  return spec != nullptr ? positive(spec->slowdown_c) : std::nullopt;
}

// A card overshoots its limits for moments, and dips under a typical idle level; neither is more than all or none.
std::optional<double> on_scale(std::optional<double> value, std::optional<double> low, std::optional<double> high) {
  if (!value || !low || !high || *high <= *low) return std::nullopt;
  return std::clamp((*value - *low) / (*high - *low), 0.0, 1.0);
}

std::optional<double> busiest_unit(const Reading& reading, const Limits& limits) {
  std::optional<double> tensor = reading[Metric::tensor_active];
  if (tensor) tensor = std::min(*tensor / limits.full_tensor_activity, 1.0);
  return std::max({tensor, reading[Metric::dram_active], reading[Metric::fp64_active], reading[Metric::fp32_active],
                   reading[Metric::fp16_active]});
}

Saturation without_sensors(const Reading& reading, const Limits& limits) {
  const std::optional<double> counted =
      reading[Metric::sm_active] ? reading[Metric::sm_active] : busiest_unit(reading, limits);
  return {.value = counted, .evidence = counted ? Evidence::measured : Evidence::none};
}

}  // namespace

Limits limits_for(const Reading& reading, const DeviceSpec* spec, Vendor vendor, const std::optional<SmRates>& rates,
                  const LimitOptions& options) {
  Limits limits;
  limits.power_watts = options.power_limit_watts ? options.power_limit_watts : power_limit(reading, spec);
  if (limits.power_watts)
    limits.idle_watts = *limits.power_watts * idle_power_share(spec != nullptr ? spec->vendor : vendor);
  limits.slowdown_c = options.max_temperature_c ? options.max_temperature_c : slowdown_point(reading, spec);
  limits.idle_c = kIdleTemperatureC;
  if (rates) limits.full_tensor_activity = rates->full_tensor_activity();
  return limits;
}

Limits limits_for(const TelemetrySeries& series, const DeviceSpec* spec, Vendor vendor,
                  const std::optional<SmRates>& rates, const LimitOptions& options) {
  Limits limits = limits_for(series.mean(), spec, vendor, rates, options);
  limits.power_varies =
      !options.power_limit_watts && series.min(Metric::power_limit_watts) != series.max(Metric::power_limit_watts);
  std::optional<double> least_work = series.min(Metric::gpu_util);
  if (!least_work) least_work = series.min(Metric::sm_active);
  if (!least_work || *least_work > kIdleUtilization) return limits;
  const std::optional<double> watts = series.min(Metric::power_watts);
  if (watts > 0.0 && limits.power_watts && *watts <= kHighestIdlePowerShare * *limits.power_watts)
    limits.idle_watts = watts;
  const std::optional<double> degrees = series.min(Metric::temperature_c);
  if (degrees > 0.0 && *degrees <= kHighestIdleTemperatureC) limits.idle_c = *degrees;
  return limits;
}

Saturation saturation_of(const Reading& reading, const Limits& limits) {
  Saturation result;
  const std::optional<double> own_limit =
      limits.power_varies ? positive(reading[Metric::power_limit_watts]) : std::nullopt;
  const std::optional<double> limit = own_limit ? own_limit : limits.power_watts;
  // The sensor or the limit is wrong. A live reading, or one against a limit from a flag, has had no check of that yet.
  if (limit && reading[Metric::power_watts] > kFarOverLimit * *limit) return without_sensors(reading, limits);
  result.power = on_scale(reading[Metric::power_watts], limits.idle_watts, limit);
  if (!result.power) result.power = on_scale(reading[Metric::power_share], idle_power_share(Vendor::nvidia), 1.0);
  if (result.power) result.power = std::min(*result.power / limits.power_reach, 1.0);
  result.heat = on_scale(reading[Metric::temperature_c], limits.idle_c, limits.slowdown_c);
  result.estimate = result.power ? result.power : result.heat;
  if (result.power && result.heat) {
    *result.estimate += (1 - kPowerWeight) * std::max(*result.heat - *result.power, 0.0);
  }
  // However warm it is, a GPU cannot be saturated for longer than it has work.
  if (result.estimate && reading[Metric::gpu_util])
    result.estimate = std::min(result.estimate, reading[Metric::gpu_util]);

  result.value = reading[Metric::sm_active];
  if (!result.value) {
    // dcgm-exporter's default counters are tensor and DRAM activity, and FP32 math moves neither.
    const std::optional<double> unit = busiest_unit(reading, limits);
    const bool unseen = unit && result.power && !reading[Metric::fp32_active] && result.estimate > *unit + kUnseenWork;
    if (!unseen) result.value = unit;
  }
  result.evidence = result.value ? Evidence::measured : result.estimate ? Evidence::inferred : Evidence::none;
  if (!result.value) result.value = result.estimate;
  return result;
}

bool is_reliable(const Saturation& saturation) { return saturation.evidence == Evidence::measured || saturation.power; }

std::optional<double> utilization_of(const Reading& reading) {
  if (reading[Metric::gpu_util]) return reading[Metric::gpu_util];
  // Some drivers leave engine activity at 0 while the SMs work, and it cannot be less than theirs.
  const std::optional<double>& engine = reading[Metric::engine_active];
  return engine ? std::max(engine, reading[Metric::sm_active]) : std::nullopt;
}

std::optional<double> video_share(const Reading& reading) {
  return std::max(reading[Metric::encoder_util], reading[Metric::decoder_util]);
}

std::optional<double> memory_share_of(const Reading& reading, std::optional<double> usual_total) {
  const std::optional<double>& used = reading[Metric::memory_used_bytes];
  const std::optional<double> total =
      reading[Metric::memory_total_bytes] ? reading[Metric::memory_total_bytes] : usual_total;
  return used && total > 0.0 ? std::min(*used / *total, 1.0) : reading[Metric::memory_used_share];
}

}  // namespace gpuwhy
