#pragma once

#include <array>
#include <optional>

#include "import/core/sense/mended_counter.hpp"
#include "import/core/sense/reading_doubts.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Stands between any reader and one GPU's TelemetrySeries, and sets aside what cannot be true. A series keeps only a
// sample of its readings, so this happens as they stream by.
class ReadingCheck {
 public:
  // This one counts until a reading states one.
  void assume_limit(std::optional<double> watts) { limit_watts_ = limit_watts_ ? limit_watts_ : watts; }
  void add(Reading reading, TelemetrySeries& series);
  // The same, faster, for a reader that takes only `plausible` values. It may change the reading.
  void add_plausible(Reading& reading, TelemetrySeries& series);
  // Adds the last reading, and judges the series as a whole.
  void finish(TelemetrySeries& series);

  bool empty() const { return count_ == 0; }
  const ReadingDoubts& doubts() const { return doubts_; }
  // Whether the power sensor is in too much doubt for any of its readings to clear the GPU.
  bool power_sensor_failed() const;

 private:
  // What a card states of itself, which hardly ever changes.
  static constexpr std::array kSettings{Metric::power_limit_watts, Metric::max_sm_clock_mhz,
                                        Metric::slowdown_temperature_c, Metric::memory_total_bytes};
  static constexpr std::array kCounters{Metric::energy_joules, Metric::power_throttled_seconds,
                                        Metric::thermal_throttled_seconds, Metric::hardware_thermal_seconds,
                                        Metric::power_brake_seconds};

  void drop(ReadingDoubt doubt, Reading& reading, Metric metric, double against = 0);
  bool needs_next(const Reading& reading) const;
  void drop_out_of_line(Reading& reading, const Reading& next);
  void check_power(Reading& reading);
  void mend_counters(Reading& reading, bool is_last);
  void release(Reading& reading, TelemetrySeries& series, bool is_last);
  void judge_power(TelemetrySeries& series);
  void judge_energy(TelemetrySeries& series);
  double highest_watts() const;

  std::optional<Reading> held_;  // until the next one shows whether it is out of line
  std::int64_t count_ = 0;
  std::optional<double> limit_watts_;

  // Of the readings that were let through, as the source gave them.
  std::optional<Nanoseconds> time_;
  std::uint64_t interval_ = 0;  // the last, in nanoseconds
  std::optional<double> watts_;
  std::int64_t steady_steps_ = 0;  // between two similar readings of power
  std::array<std::optional<double>, kSettings.size()> settings_;
  std::array<std::optional<double>, kCounters.size()> totals_;

  std::vector<MendedCounter> counters_;  // beside kCounters, once a reading has had one
  ReadingDoubts doubts_;
};

// The power limit of the model, or for a laptop the highest of any.
std::optional<double> usual_power_limit(const DeviceInfo& device);

// Finishes the check of a GPU's own series, and adds its doubts to those of the whole input.
void conclude(ReadingCheck& check, Gpu& gpu, ReadingDoubts& doubts);

}  // namespace gpuwhy
