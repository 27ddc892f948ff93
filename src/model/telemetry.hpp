#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/reading.hpp"
#include "model/weighted_mean.hpp"
#include "model/xid.hpp"

namespace gpuwhy {

// What a timestamp counts from.
enum class Clock : std::uint8_t {
  utc,          // the epoch
  local,        // the epoch, but as a wall clock in an unknown zone showed it
  no_year,      // as `local`, in a year that the source left out
  time_of_day,  // midnight of the first day
  elapsed,      // boot, or the start of a run
};

double seconds_between(Nanoseconds a, Nanoseconds b);  // in either order, and without overflow
// Whether a gap between two readings is a pause in logging, given their usual interval.
bool is_pause(double gap_seconds, double usual_seconds);

// The readings of one GPU, in memory that does not grow with their number.
//
// A reading stands for the time since the one before. A pause in logging is left out instead of being credited to the
// reading that ends it, and so is a jump against the direction of the log, which may run either way. Readings without a
// time weigh the same. The statistics cover every reading exactly.
class TelemetrySeries {
 public:
  static constexpr std::size_t kTrackLimit = 8192;

  void add(const Reading& reading);
  void forget(Metric metric);  // in every reading so far
  bool empty() const { return count_ == 0; }
  std::int64_t count() const { return count_; }

  // Every reading, in order, until there are more than the limit. From then on one reading is drawn from each stretch
  // of equal length, so the track stays an unbiased sample of real readings.
  const std::vector<Reading>& track() const { return track_; }
  // For each reading of the track, the time that it stands for, in arbitrary units.
  const std::vector<double>& weights() const { return weights_; }
  bool thinned() const { return stride_ > 1; }
  void limit_track(std::size_t readings);  // for inputs with very many GPUs

  std::optional<double> mean(Metric metric) const;  // over the time in which it was known
  Reading mean() const;  // of every metric; a throttle reason counts if it held for most of the time
  std::optional<double> min(Metric metric) const;
  std::optional<double> max(Metric metric) const;
  std::optional<double> last(Metric metric) const;
  // How fast a cumulative metric grew, per second, leaving out resets and pauses.
  std::optional<double> rate(Metric metric) const;
  std::optional<double> rise(Metric metric) const;  // how much it grew in all, likewise
  // The share of time in which the GPU told neither its utilization, its power nor its temperature.
  double silent_share() const { return sums_.silence.value().value_or(0); }
  // The share of time with any of the `throttle` bits in `reasons`.
  std::optional<double> throttled_share(std::uint32_t reasons) const;

  std::optional<Interval> span() const { return span_; }  // the earliest and the latest time
  std::optional<Nanoseconds> duration() const;            // the time that the readings stand for
  std::int64_t pauses() const { return sums_.pauses; }
  std::int64_t jumps() const { return sums_.jumps; }  // against the direction of the log

  Clock clock() const { return clock_; }
  void set_clock(Clock clock) { clock_ = clock; }

 private:
  struct MetricSums {
    WeightedMean mean;
    double min = 0, max = 0, last = 0;
    double last_seen = 0;  // Sums::seconds and Sums::breaks() when `last` was read
    std::int64_t last_break = 0;
    double rise = 0, rise_seconds = 0;
  };
  struct Sums {
    std::array<MetricSums, kMetricCount> metrics;
    std::array<double, 256> throttle_weight{};  // by the low byte of the mask
    double seconds = 0;
    WeightedMean silence;
    std::int64_t pauses = 0, jumps = 0;
    bool newest_first = false, just_jumped = false;
    std::optional<Nanoseconds> previous_time;
    double usual_interval = 0, previous_interval = 0, previous_weight = 0;

    std::int64_t breaks() const { return pauses + jumps; }
  };

  const MetricSums* known(Metric metric) const;
  double weigh(const Reading& reading);
  double accumulate(const Reading& reading);
  void reweigh_track();
  void keep(const Reading& reading, double weight);
  void halve_track();
  bool draw(double chance);

  Sums sums_;
  std::int64_t count_ = 0;
  std::optional<Interval> span_;
  Clock clock_ = Clock::utc;

  std::vector<Reading> track_;
  std::vector<double> weights_;
  std::size_t limit_ = kTrackLimit;
  std::int64_t stride_ = 1;   // readings per entry of the track
  std::int64_t in_last_ = 1;  // readings that the last entry stands for so far
  std::uint64_t random_ = 1;
};

// The mean over time of what `of` makes of each reading. A bool gives the share of time in which it holds.
template <typename Of>
std::optional<double> mean_over(const TelemetrySeries& series, const Of& of) {
  WeightedMean mean;
  for (std::size_t i = 0; i < series.track().size(); ++i) mean.add(of(series.track()[i]), series.weights()[i]);
  return mean.value();
}

// What a log says is wrong with a board, apart from Xids and counts of memory errors.
struct GpuFaults {
  std::string failure;  // in the tool's words: "GPU is lost"
  std::int64_t failed_polls = 0;
  bool remap_failed = false;         // a bad row of memory could not be replaced by a spare
  std::optional<Recovery> recovery;  // the latest that the driver demanded
};

// What keeps a GPU's power readings from telling its own load.
struct PowerSensor {
  bool failed = false;                   // many of them could not be true
  bool on_other_die = false;             // it has none, and its power is in those of the other die on its board
  std::optional<double> other_die_util;  // they include the other die, which had this GPU-Util
};

// One slice of a board under Multi-Instance GPU. Power, heat and clocks belong to the board alone.
struct MigInstance {
  std::string id;
  std::string profile;  // "3g.20gb"; may be empty
  std::string tenant;
  TelemetrySeries telemetry;
};

struct XidEvent {
  int code = 0;
  std::string gpu;  // PCI address: 0000:9b:00
  std::optional<Nanoseconds> time;
  Clock clock = Clock::utc;
  Nanoseconds utc_offset = 0;  // what to add to a `utc` time to get the host's wall clock, where the source says
  std::string uuid;
  std::string host;
  std::string process;
  std::int64_t lines = 1;                // more where a burst of the same code was folded while reading
  std::optional<Nanoseconds> last_time;  // of such a burst
  bool nonfatal = false;                 // as the line itself says
  std::optional<Recovery> recovery;
  std::int64_t dropped = 0;  // earlier incidents of its kind that there was no room for, and their lines
  std::int64_t dropped_lines = 0;

  XidKind kind() const { return {code, recovery}; }
};

}  // namespace gpuwhy
