#include "import/core/sense/readings.hpp"

#include <algorithm>
#include <numeric>

#include "model/metric_range.hpp"

namespace gpuwhy {
namespace {

constexpr double kOtherSetting = 1.5;  // a factor
constexpr double kMemoryRounding = 1.05;
constexpr double kFailedSensorShare = 0.1;
// Two clocks time a counter of seconds and its polls.
constexpr double kHighestTimeRate = 2;
// Polls may miss or favour bursts, so an energy counter is judged by its mean only against several, and by a wide
// margin.
constexpr std::int64_t kEnoughPolls = 8;
constexpr double kOtherPace = 4;
constexpr double kLeastWatts = 1;

bool differ_by(double factor, double a, double b) { return a > factor * b || b > factor * a; }

}  // namespace

void ReadingCheck::set_model(const DeviceSpec* spec) {
  if (!limit_watts_ && spec != nullptr && spec->power_limit_watts > 0) limit_watts_ = spec->power_limit_watts;
}

double ReadingCheck::highest_watts() const {
  return limit_watts_ ? kFarOverLimit * *limit_watts_ : highest_plausible(Metric::power_watts);
}

void ReadingCheck::drop(ReadingDoubt doubt, Metric metric, double against) {
  doubts_.note(doubt, metric, *held_[metric], against);
  held_[metric].reset();
}

void ReadingCheck::add(const Reading& reading, TelemetrySeries& series) {
  if (count_++ != 0) {
    drop_out_of_line(reading);
    release(series, false);
  }
  held_ = reading;
  drop_impossible();
}

void ReadingCheck::drop_impossible() {
#pragma GCC unroll 64  // which makes each bound a constant
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    const auto metric = static_cast<Metric>(i);
    if (held_[metric] && !plausible(metric, *held_[metric])) drop(ReadingDoubt::impossible, metric);
  }
}

void ReadingCheck::drop_out_of_line(const Reading& next) {
  if (time_ && held_.time && next.time && time_ != next.time && (time_ < held_.time) != (held_.time < next.time)) {
    const double away = std::min(seconds_between(*time_, *held_.time), seconds_between(*held_.time, *next.time));
    if (away > 2 * seconds_between(*time_, *next.time)) {
      doubts_.note(ReadingDoubt::stray_time);
      held_.time = std::midpoint(*time_, *next.time);
    }
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kSettings.size(); ++i) {
    const std::optional<double>& value = held_[kSettings[i]];
    if (value && settings_[i] && settings_[i] == next[kSettings[i]] &&
        differ_by(kOtherSetting, *value, *settings_[i])) {
      drop(ReadingDoubt::out_of_line, kSettings[i]);
    }
  }
  for (std::size_t i = 0; has_counters_ && i < kCounters.size(); ++i) {
    const std::optional<double>& value = held_[kCounters[i]];
    const std::optional<double>& after = next[kCounters[i]];
    if (value && totals_[i] && after >= totals_[i] && (value < totals_[i] || value > after)) {
      drop(ReadingDoubt::out_of_line, kCounters[i]);
    }
  }
}

// A virtual GPU has no sensors, and DCGM gives 0 for them.
void ReadingCheck::check_power() {
  if (held_[Metric::power_limit_watts] > 0.0) limit_watts_ = held_[Metric::power_limit_watts];
  const std::optional<double>& watts = held_[Metric::power_watts];
  if (watts > highest_watts()) {
    drop(ReadingDoubt::far_over_limit, Metric::power_watts, limit_watts_.value_or(0));
  } else if (watts == 0.0 &&
             std::max({held_[Metric::gpu_util], held_[Metric::engine_active], held_[Metric::sm_active]}) > 0.0) {
    drop(ReadingDoubt::no_power, Metric::power_watts);
    if (held_[Metric::temperature_c] == 0.0) held_[Metric::temperature_c].reset();
  }
}

void ReadingCheck::check_memory() {
  const std::optional<double>& total = held_[Metric::memory_total_bytes];
  if (total > 0.0 && held_[Metric::memory_used_bytes] > kMemoryRounding * *total) {
    drop(ReadingDoubt::over_total, Metric::memory_used_bytes);
  }
}

void ReadingCheck::mend_counters(bool is_last) {
  const double seconds = time_ && held_.time >= time_ ? seconds_between(*time_, *held_.time) : -1;
  const bool follows = seconds >= 0 && !is_pause(seconds, interval_);
  if (seconds > 0) interval_ = seconds;
  const std::optional<double>& watts = held_[Metric::power_watts];
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    const bool energy = kCounters[i] == Metric::energy_joules;
    MendedCounter& counter = counters_[i];
    follows ? counter.pass(seconds, energy ? watts_ : std::nullopt, energy ? watts : std::nullopt) : counter.restart();
    std::optional<double>& value = held_[kCounters[i]];
    if (!value) continue;
    totals_[i] = value;
    if (counter.mend(*value, energy ? highest_watts() : kHighestTimeRate, is_last)) {
      doubts_.note(ReadingDoubt::counter_step, kCounters[i]);
    }
  }
  watts_ = watts;
}

void ReadingCheck::release(TelemetrySeries& series, bool is_last) {
  check_power();
  check_memory();
  has_counters_ = has_counters_ || std::ranges::any_of(kCounters, [&](Metric m) { return held_[m].has_value(); });
  if (has_counters_) mend_counters(is_last);
  for (std::size_t i = 0; i < kSettings.size(); ++i) settings_[i] = held_[kSettings[i]];
  time_ = held_.time;
  series.add(held_);
}

void ReadingCheck::finish(TelemetrySeries& series) {
  if (count_ == 0) return;
  release(series, true);
  for (const Metric sensor : {Metric::power_watts, Metric::temperature_c}) {  // its zeros while idle are as false
    if (doubts_.count(ReadingDoubt::no_power) != 0 && series.max(sensor) == 0.0) series.forget(sensor);
  }
  const std::optional<double> metered = series.rate(Metric::energy_joules);
  if (!(metered > 0.0)) return;
  const std::optional<double> watts = series.mean(Metric::power_watts);
  const bool contradicted = count_ >= kEnoughPolls && watts > 0.0 && differ_by(kOtherPace, *metered, *watts);
  if (contradicted || *metered < kLeastWatts || *metered > highest_watts()) {
    doubts_.note(ReadingDoubt::counter_pace, Metric::power_watts, *metered);
    series.forget(Metric::energy_joules);
  }
}

bool ReadingCheck::power_sensor_failed() const {
  return static_cast<double>(doubts_.count(ReadingDoubt::far_over_limit)) >
         kFailedSensorShare * static_cast<double>(count_);
}

void conclude(ReadingCheck& check, Gpu& gpu, ReadingDoubts& doubts) {
  check.finish(gpu.telemetry);
  gpu.power_sensor.failed = check.power_sensor_failed();
  doubts.add(check.doubts(), gpu.device);
}

}  // namespace gpuwhy
