#include "import/core/sense/readings.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "model/metric_range.hpp"

namespace gpuwhy {
namespace {

constexpr double kOtherSetting = 1.5;  // a factor
constexpr double kMemoryRounding = 1.05;
constexpr double kFailedSensorShare = 0.1;
constexpr double kMostLaptopWatts = 175;
// Of the power limit: the most that a card keeps up, as a laptop's does with its boost, and more than any draws idle.
constexpr double kMostSustained = 1.5;
constexpr double kAboveIdle = 0.75;
constexpr std::int64_t kSustainedReadings = 3;
// Two clocks time a counter of seconds and its polls.
constexpr double kHighestTimeRate = 1.1;
// Polls may miss or favour bursts, so an energy counter is judged by its mean only against several, and by a wide
// margin. Readings that hardly change from one to the next leave no such doubt, once their lag no longer matters.
constexpr std::int64_t kEnoughPolls = 8;
constexpr double kOtherPace = 4;
constexpr double kSteady = 1.25;
constexpr double kSteadyShare = 0.9;
constexpr Nanoseconds kSteadyTime = 30 * kSecond;
constexpr double kLeastWatts = 1;

std::uint64_t time_from(Nanoseconds from, Nanoseconds to) {
  return static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
}

bool differ_by(double factor, double a, double b) { return a > factor * b || b > factor * a; }

}  // namespace

std::optional<double> usual_power_limit(const DeviceInfo& device) {
  const DeviceSpec* spec = identify_device(device);
  if (spec != nullptr && spec->power_limit_watts > 0) return spec->power_limit_watts;
  return contains(device.name, "Laptop") ? std::optional(kMostLaptopWatts) : std::nullopt;
}

double ReadingCheck::highest_watts() const {
  return limit_watts_ ? kFarOverLimit * *limit_watts_ : highest_plausible(Metric::power_watts);
}

void ReadingCheck::drop(ReadingDoubt doubt, Reading& reading, Metric metric, double against) {
  doubts_.note(doubt, metric, *reading[metric], against);
  reading[metric].reset();
}

void ReadingCheck::add(Reading reading, TelemetrySeries& series) {
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    const auto metric = static_cast<Metric>(i);
    if (reading[metric] && !plausible(metric, *reading[metric])) drop(ReadingDoubt::impossible, reading, metric);
  }
  add_plausible(reading, series);
}

void ReadingCheck::add_plausible(Reading& reading, TelemetrySeries& series) {
  ++count_;
  if (held_) {
    drop_out_of_line(*held_, reading);
    release(*held_, series, false);
    for (std::size_t i = 0; i < kSettings.size(); ++i) settings_[i] = (*held_)[kSettings[i]];
    held_.reset();
  }
#pragma GCC unroll 8
  for (const Metric counter : kCounters) {
    if (reading[counter]) counters_.resize(kCounters.size());
  }
  if (needs_next(reading)) {
    held_ = reading;
  } else {
    release(reading, series, false);
  }
}

inline bool ReadingCheck::needs_next(const Reading& reading) const {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kSettings.size(); ++i) {
    if (reading[kSettings[i]] != settings_[i]) return true;
  }
  if (!counters_.empty()) return true;
  return time_ && reading.time && (reading.time < time_ || time_from(*time_, *reading.time) / 2 > interval_);
}

void ReadingCheck::drop_out_of_line(Reading& reading, const Reading& next) {
  std::optional<Nanoseconds>& time = reading.time;
  if (time_ && time && next.time && time_ != next.time && (time_ < time) != (time < next.time)) {
    const double away = std::min(seconds_between(*time_, *time), seconds_between(*time, *next.time));
    if (away > 2 * seconds_between(*time_, *next.time)) {
      doubts_.note(ReadingDoubt::stray_time);
      time = std::midpoint(*time_, *next.time);
    }
  }
  for (std::size_t i = 0; i < kSettings.size(); ++i) {
    const std::optional<double>& value = reading[kSettings[i]];
    const std::optional<double>& before = settings_[i];
    if (value && before && before == next[kSettings[i]] && differ_by(kOtherSetting, *value, *before)) {
      drop(ReadingDoubt::out_of_line, reading, kSettings[i]);
    }
  }
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    const std::optional<double>& value = reading[kCounters[i]];
    const std::optional<double>& after = next[kCounters[i]];
    if (value && totals_[i] && after >= totals_[i] && (value < totals_[i] || value > after)) {
      drop(ReadingDoubt::out_of_line, reading, kCounters[i]);
    }
  }
}

// A virtual GPU has no sensors, and DCGM gives 0 for them.
[[gnu::always_inline]] inline void ReadingCheck::check_power(Reading& reading) {
  if (reading[Metric::power_limit_watts] > 0.0) limit_watts_ = *reading[Metric::power_limit_watts];
  const std::optional<double>& watts = reading[Metric::power_watts];
  if (watts > highest_watts()) {
    drop(ReadingDoubt::far_over_limit, reading, Metric::power_watts, limit_watts_.value_or(0));
  } else if (watts == 0.0 &&
             std::max({reading[Metric::gpu_util], reading[Metric::engine_active], reading[Metric::sm_active]}) > 0.0) {
    drop(ReadingDoubt::no_power, reading, Metric::power_watts);
    if (reading[Metric::temperature_c] == 0.0) reading[Metric::temperature_c].reset();
  }
}

void ReadingCheck::mend_counters(Reading& reading, bool is_last) {
  std::optional<double> seconds;
  if (time_ && reading.time >= time_) seconds = seconds_between(*time_, *reading.time);
  if (seconds && is_pause(*seconds, static_cast<double>(interval_) / kSecond)) seconds.reset();
  const std::optional<double>& watts = reading[Metric::power_watts];
  steady_steps_ += watts && watts_ && !differ_by(kSteady, *watts, *watts_) ? 1 : 0;
  const double most_watts = limit_watts_ ? kSteady * *std::max({limit_watts_, watts, watts_}) : highest_watts();
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    const bool energy = kCounters[i] == Metric::energy_joules;
    MendedCounter& counter = counters_[i];
    // Throttling that nothing shows is not made up.
    seconds ? counter.pass(*seconds, energy ? watts_ : 0, energy ? watts : 0) : counter.restart();
    std::optional<double>& value = reading[kCounters[i]];
    if (!value) continue;
    totals_[i] = value;
    if (counter.mend(*value, energy ? most_watts : kHighestTimeRate, is_last)) {
      doubts_.note(ReadingDoubt::counter_step, kCounters[i]);
    }
  }
  watts_ = watts;
}

void ReadingCheck::release(Reading& reading, TelemetrySeries& series, bool is_last) {
  check_power(reading);
  const std::optional<double>& total = reading[Metric::memory_total_bytes];
  if (total > 0.0 && reading[Metric::memory_used_bytes] > kMemoryRounding * *total) {
    drop(ReadingDoubt::over_total, reading, Metric::memory_used_bytes);
  }
  if (!counters_.empty()) mend_counters(reading, is_last);
  if (time_ && reading.time > time_) interval_ = time_from(*time_, *reading.time);
  if (reading.time) time_ = *reading.time;
  series.add(reading);
}

void ReadingCheck::judge_power(TelemetrySeries& series) {
  for (const Metric sensor : {Metric::power_watts, Metric::temperature_c}) {  // its zeros while idle are as false
    if (doubts_.count(ReadingDoubt::no_power) != 0 && series.max(sensor) == 0.0) series.forget(sensor);
  }
  const std::optional<double> watts = series.mean(Metric::power_watts);
  if (!watts || !limit_watts_ || count_ < kSustainedReadings) return;
  const std::optional<double> stated = series.max(Metric::power_limit_watts);
  if (stated > 0.0 && *watts > kMostSustained * *stated) {
    doubts_.note(ReadingDoubt::stays_over_limit, Metric::power_watts, *watts, *stated);
    series.forget(Metric::power_watts);
    series.forget(Metric::energy_joules);
  } else if (series.max(Metric::gpu_util) == 0.0 && *watts > kAboveIdle * *limit_watts_) {
    doubts_.note(ReadingDoubt::power_without_work, Metric::power_watts, *watts);
    series.forget(Metric::gpu_util);
  }
}

void ReadingCheck::judge_energy(TelemetrySeries& series) {
  const std::optional<double> metered = series.rate(Metric::energy_joules);
  if (!(metered > 0.0)) return;
  const std::optional<double> watts = series.mean(Metric::power_watts);
  const bool steady = count_ >= kSustainedReadings && series.duration() >= kSteadyTime &&
                      static_cast<double>(steady_steps_) >= kSteadyShare * static_cast<double>(count_ - 1);
  const bool contradicted =
      watts > 0.0 && (steady || count_ >= kEnoughPolls) && differ_by(steady ? kSteady : kOtherPace, *metered, *watts);
  if ((contradicted && metered < watts) || *metered < kLeastWatts || *metered > highest_watts()) {
    doubts_.note(ReadingDoubt::counter_pace, Metric::power_watts, *metered);
    series.forget(Metric::energy_joules);
  } else if (contradicted) {
    doubts_.note(ReadingDoubt::missed_bursts, Metric::power_watts, *metered, *watts);
  }
}

void ReadingCheck::finish(TelemetrySeries& series) {
  if (held_) release(*held_, series, true);
  held_.reset();
  judge_power(series);
  judge_energy(series);
}

bool ReadingCheck::power_sensor_failed() const {
  const auto far_over = static_cast<double>(doubts_.count(ReadingDoubt::far_over_limit));
  const bool often = (far_over > 1 || count_ == 1) && far_over > kFailedSensorShare * static_cast<double>(count_);
  return often || doubts_.count(ReadingDoubt::stays_over_limit) + doubts_.count(ReadingDoubt::power_without_work) != 0;
}

void conclude(ReadingCheck& check, Gpu& gpu, ReadingDoubts& doubts) {
  check.finish(gpu.telemetry);
  gpu.power_sensor.failed = check.power_sensor_failed();
  doubts.add(check.doubts(), gpu.device);
}

}  // namespace gpuwhy
