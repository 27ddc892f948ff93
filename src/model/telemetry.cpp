#include "model/telemetry.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

// The usual interval starts as the median over this many readings, so that an early pause cannot pass for it.
constexpr std::int64_t kSettlingReadings = 16;
// A track of this length is given all its room at once, as growing it would touch twice the memory.
constexpr std::size_t kLongTrack = 256;
// An interval is a pause in logging if it exceeds both of these.
constexpr double kPauseIntervals = 20;
constexpr double kPauseSeconds = 300;

constexpr bool is_cumulative(Metric metric) { return metric == Metric::energy_joules || counts_throttled_time(metric); }

bool is_silent(const Reading& reading) {
  return !reading[Metric::gpu_util] && !reading[Metric::power_watts] && !reading[Metric::energy_joules] &&
         !reading[Metric::temperature_c] && !reading[Metric::sm_active] && !reading[Metric::engine_active];
}

double median_interval(const std::vector<Reading>& readings) {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    const std::optional<Nanoseconds>& from = readings[i - 1].time;
    const std::optional<Nanoseconds>& to = readings[i].time;
    if (from && to && *from != *to) intervals.push_back(seconds_between(*from, *to));
  }
  std::ranges::sort(intervals);
  return intervals.empty() ? 0 : intervals[(intervals.size() - 1) / 2];
}

bool mostly_falls(const std::vector<Reading>& readings) {
  int lead = 0;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    const std::optional<Nanoseconds>& from = readings[i - 1].time;
    const std::optional<Nanoseconds>& to = readings[i].time;
    if (from && to && *from != *to) lead += *to < *from ? 1 : -1;
  }
  return lead > 0;
}

}  // namespace

double seconds_between(Nanoseconds a, Nanoseconds b) {
  const auto distance = static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  return static_cast<double>(distance) / kSecond;
}

bool is_pause(double gap_seconds, double usual_seconds) {
  return usual_seconds > 0 && gap_seconds > std::max(kPauseSeconds, kPauseIntervals * usual_seconds);
}

void TelemetrySeries::add(const Reading& reading) {
  if (const std::optional<Nanoseconds> time = reading.time) {
    span_ = span_ ? Interval{std::min(span_->start, *time), std::max(span_->end, *time)} : Interval{*time, *time};
  }
  if (++count_ > kSettlingReadings) return keep(reading, accumulate(reading));
  track_.push_back(reading);
  reweigh_track();
}

void TelemetrySeries::forget(Metric metric) {
  sums_.metrics[static_cast<std::size_t>(metric)] = {};
  for (Reading& reading : track_) reading[metric].reset();
}

void TelemetrySeries::reweigh_track() {
  sums_ = {};
  sums_.usual_interval = median_interval(track_);
  sums_.newest_first = mostly_falls(track_);
  sums_.previous_weight = sums_.usual_interval > 0 ? sums_.usual_interval : 1;
  weights_.clear();
  for (const Reading& reading : track_) weights_.push_back(accumulate(reading));
}

double TelemetrySeries::weigh(const Reading& reading) {
  // A coarse clock gives several readings one time. They weigh the same, and their interval counts once.
  if (!reading.time || reading.time == sums_.previous_time) return sums_.previous_weight;
  double interval = sums_.usual_interval;
  const bool against = sums_.previous_time && (*reading.time < *sums_.previous_time) != sums_.newest_first;
  // A second such step in a row shows that the log has turned round.
  if (against && sums_.just_jumped) sums_.newest_first = !sums_.newest_first;
  sums_.just_jumped = against && !sums_.just_jumped;
  if (sums_.just_jumped) {
    ++sums_.jumps;
  } else if (sums_.previous_time) {
    const double gap = seconds_between(*sums_.previous_time, *reading.time);
    const bool new_pace = gap < 2 * sums_.previous_interval;
    // Where parts are out of order, even a short gap may be the time of another part.
    const bool other_part = sums_.jumps != 0 && interval > 0 && gap > kPauseIntervals * interval;
    if ((other_part || is_pause(gap, interval)) && !new_pace) {
      ++sums_.pauses;
    } else {
      sums_.usual_interval += interval > 0 ? (gap - interval) / kSettlingReadings : gap;
      interval = gap;
    }
    sums_.previous_interval = gap;
  }
  sums_.previous_time = reading.time;
  sums_.seconds += interval;
  if (interval > 0) sums_.previous_weight = interval;
  return sums_.previous_weight;
}

double TelemetrySeries::accumulate(const Reading& reading) {
  const double weight = weigh(reading);
  sums_.silence.add(is_silent(reading), weight);
#pragma GCC unroll 64  // each metric is always there or never, which its own branch predicts
  for (std::size_t i = 0; i < kMetricCount; ++i) {
    if (!reading.values[i] || !std::isfinite(*reading.values[i])) continue;
    const double value = *reading.values[i];
    MetricSums& sums = sums_.metrics[i];
    if (sums.mean.weight == 0) {
      sums.min = sums.max = value;
    } else if (is_cumulative(static_cast<Metric>(i)) && value >= sums.last && sums.last_break == sums_.breaks()) {
      sums.rise += value - sums.last;
      sums.rise_seconds += sums_.seconds - sums.last_seen;
    }
    sums.mean.add(value, weight);
    sums.min = std::min(sums.min, value);
    sums.max = std::max(sums.max, value);
    sums.last = value;
    if (!is_cumulative(static_cast<Metric>(i))) continue;
    sums.last_seen = sums_.seconds;
    sums.last_break = sums_.breaks();
  }
  if (reading.throttled_by(0xFF)) {
    sums_.throttle_weight[static_cast<std::uint32_t>(*reading[Metric::throttle_reasons]) & 0xFF] += weight;
  }
  return weight;
}

// Which reading of a stretch stays is drawn at random, because a fixed stride would lock onto a periodic job.
void TelemetrySeries::keep(const Reading& reading, double weight) {
  if (in_last_ >= stride_ && track_.size() >= limit_) halve_track();
  if (in_last_ >= stride_) {
    if (track_.size() == kLongTrack) track_.reserve(limit_);
    track_.push_back(reading);
    weights_.push_back(weight);
    in_last_ = 1;
    return;
  }
  ++in_last_;
  weights_.back() += weight;
  if (draw(weight / weights_.back())) track_.back() = reading;
}

void TelemetrySeries::halve_track() {
  const std::size_t size = track_.size();
  for (std::size_t i = 0; i < size; i += 2) {
    const double second = i + 1 < size ? weights_[i + 1] : 0;
    const double both = weights_[i] + second;
    track_[i / 2] = track_[draw(second / both) ? i + 1 : i];
    weights_[i / 2] = both;
  }
  track_.resize((size + 1) / 2);
  weights_.resize(track_.size());
  if (size % 2 == 0) in_last_ += stride_;
  stride_ *= 2;
}

// Knuth's MMIX generator, with a fixed seed: the same log always gives the same report.
bool TelemetrySeries::draw(double chance) {
  random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  return static_cast<double>(random_ >> 11) * 0x1p-53 < chance;
}

void TelemetrySeries::limit_track(std::size_t readings) {
  limit_ = std::max<std::size_t>(readings, kSettlingReadings);
  while (track_.size() > limit_) halve_track();
  track_.shrink_to_fit();
  weights_.shrink_to_fit();
}

const TelemetrySeries::MetricSums* TelemetrySeries::known(Metric metric) const {
  const MetricSums& sums = sums_.metrics[static_cast<std::size_t>(metric)];
  return sums.mean.weight > 0 ? &sums : nullptr;
}

std::optional<double> TelemetrySeries::mean(Metric metric) const {
  const MetricSums* sums = known(metric);
  // Rounding must not lift a steady 100% over 100%.
  return sums ? std::optional(std::clamp(*sums->mean.value(), sums->min, sums->max)) : std::nullopt;
}

Reading TelemetrySeries::mean() const {
  Reading result;
  for (std::size_t i = 0; i < kMetricCount; ++i) result.values[i] = mean(static_cast<Metric>(i));
  if (std::optional<double>& reasons = result[Metric::throttle_reasons]) {
    reasons = throttle::usual([this](std::uint32_t reason) { return throttled_share(reason); });
  }
  return result;
}

std::optional<double> TelemetrySeries::min(Metric metric) const {
  const MetricSums* sums = known(metric);
  return sums ? std::optional(sums->min) : std::nullopt;
}

std::optional<double> TelemetrySeries::max(Metric metric) const {
  const MetricSums* sums = known(metric);
  return sums ? std::optional(sums->max) : std::nullopt;
}

std::optional<double> TelemetrySeries::last(Metric metric) const {
  const MetricSums* sums = known(metric);
  return sums ? std::optional(sums->last) : std::nullopt;
}

std::optional<double> TelemetrySeries::rate(Metric metric) const {
  const MetricSums* sums = known(metric);
  return sums && sums->rise_seconds > 0 ? std::optional(sums->rise / sums->rise_seconds) : std::nullopt;
}

std::optional<double> TelemetrySeries::rise(Metric metric) const {
  const MetricSums* sums = known(metric);
  return sums && sums->rise_seconds > 0 ? std::optional(sums->rise) : std::nullopt;
}

std::optional<double> TelemetrySeries::throttled_share(std::uint32_t reasons) const {
  const MetricSums* sums = known(Metric::throttle_reasons);
  if (sums == nullptr) return std::nullopt;
  double weight = 0;
  for (std::uint32_t mask = 1; mask < sums_.throttle_weight.size(); ++mask) {
    if ((mask & reasons) != 0) weight += sums_.throttle_weight[mask];
  }
  return std::min(weight / sums->mean.weight, 1.0);
}

std::optional<Nanoseconds> TelemetrySeries::duration() const {
  const double nanoseconds = sums_.seconds * kSecond;
  return nanoseconds > 0 && nanoseconds < 0x1p62 ? std::optional<Nanoseconds>(std::llround(nanoseconds)) : std::nullopt;
}

}  // namespace gpuwhy
