#include "present/html/page_tracks.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

// A reading stands for the time since the one before, but not for a pause in polling.
constexpr Nanoseconds kLongestPoll = 2 * kSecond;
constexpr std::size_t kFewestValues = 1200;  // about the timeline's width in pixels

struct Sample {
  Interval time;  // on the window's clock
  double value = 0;
};

class Samples {
 public:
  explicit Samples(const WindowClock& clock) : clock_(clock) {}

  void add(Interval time, std::optional<double> value, double scale) {
    const Interval inside{clock_(time.start), clock_(time.end)};
    if (value && std::abs(*value * scale) < 1e15 && inside.length() > 0) samples_.push_back({inside, *value * scale});
  }
  bool empty() const { return samples_.empty(); }

  std::vector<std::optional<std::int64_t>> means(std::size_t most) const {
    const std::size_t count = std::min(most, std::max(kFewestValues, 2 * samples_.size()));
    const double width = 1.0 * clock_.length() / count;
    std::vector<double> sums(count), weights(count);
    for (const Sample& sample : samples_) {
      const double left = sample.time.start / width, right = sample.time.end / width;
      for (auto part = static_cast<std::size_t>(left); part < count && part < right; ++part) {
        const double weight = std::min<double>(right, part + 1) - std::max<double>(left, part);
        sums[part] += weight * sample.value;
        weights[part] += weight;
      }
    }
    std::vector<std::optional<std::int64_t>> values(count);
    for (std::size_t part = 0; part < count; ++part) {
      if (weights[part] > 0) values[part] = std::llround(sums[part] / weights[part]);
    }
    return values;
  }

 private:
  const WindowClock& clock_;
  std::vector<Sample> samples_;
};

using Counter = std::optional<double> (*)(const CounterSample&);

template <std::optional<float> CounterSample::*field>
std::optional<double> counter(const CounterSample& sample) {
  return sample.*field;
}

std::optional<double> dram_gbps(const CounterSample& sample) { return sample.dram_gbps(); }

void add_readings(const TelemetrySeries& telemetry, Metric metric, double scale, Samples& samples) {
  std::optional<Nanoseconds> previous;
  for (const Reading& reading : telemetry.track()) {
    if (!reading.time || !reading[metric]) continue;
    if (previous && *reading.time > *previous) {
      samples.add({std::max(*previous, *reading.time - kLongestPoll), *reading.time}, reading[metric], scale);
    }
    previous = reading.time;
  }
}

}  // namespace

WindowClock::WindowClock(std::span<const Slice> slices) {
  for (const Slice& slice : slices) {
    if (stretches_.empty() || stretches_.back().time.end != slice.time.start)
      stretches_.push_back({slice.time, length_});
    stretches_.back().time.end = slice.time.end;
    length_ += slice.time.length();
  }
}

Nanoseconds WindowClock::operator()(Nanoseconds time) const {
  const auto stretch =
      std::ranges::partition_point(stretches_, [&](const Stretch& each) { return each.time.end <= time; });
  if (stretch == stretches_.end()) return length_;
  return stretch->covered_before + (std::max(time, stretch->time.start) - stretch->time.start);
}

std::vector<Nanoseconds> WindowClock::breaks(std::size_t most) const {
  std::vector<Nanoseconds> times;
  for (std::size_t i = 1; i < stretches_.size() && i <= most; ++i) times.push_back(stretches_[i].covered_before);
  return times;
}

std::vector<Track> tracks_of(const TimelineReport& timeline, const Peaks& peaks, const WindowClock& clock,
                             std::size_t most_values) {
  std::vector<Track> tracks;
  const auto add = [&](Track track, Counter from_counters, std::optional<Metric> from_telemetry) {
    const double scale = track.unit == "%" ? 100 : 1;
    Samples samples(clock);
    if (from_counters != nullptr) {
      for (const CounterSample& sample : timeline.counters)
        samples.add({sample.start, sample.end}, from_counters(sample), scale);
    }
    if (samples.empty() && from_telemetry) add_readings(timeline.telemetry, *from_telemetry, scale, samples);
    if (samples.empty()) return false;
    track.values = samples.means(most_values);
    tracks.push_back(std::move(track));
    return true;
  };
  add({"SM activity", "%", 100}, counter<&CounterSample::sm_active>, Metric::sm_active);
  add({"Tensor activity", "%", 100}, counter<&CounterSample::tensor_active>, Metric::tensor_active);
  if (!add({"Memory traffic", " GB/s", peaks.memory_gbps.value_or(0)}, dram_gbps, std::nullopt)) {
    add({"Memory activity", "%", 100}, nullptr, Metric::dram_active);
  }
  add({"Power", " W", timeline.telemetry.max(Metric::power_limit_watts).value_or(0)}, nullptr, Metric::power_watts);
  add({"SM clock", " MHz", timeline.telemetry.max(Metric::max_sm_clock_mhz).value_or(0)},
      counter<&CounterSample::clock_mhz>, Metric::sm_clock_mhz);
  return tracks;
}

}  // namespace gpuwhy
