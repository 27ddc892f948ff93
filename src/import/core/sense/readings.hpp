#pragma once

#include <array>
#include <optional>

#include "import/core/sense/mended_counter.hpp"
#include "import/core/sense/reading_doubts.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Stands between any reader and one GPU's TelemetrySeries, and sets aside what cannot be true. A series keeps only a
// sample of its readings, so this happens as they stream by. Each waits for the next, to be seen between its
// neighbours.
class ReadingCheck {
 public:
  // Its power limit counts until a reading states one. May be null.
  void set_model(const DeviceSpec* spec);
  void add(const Reading& reading, TelemetrySeries& series);
  // Adds the last reading, and judges the series as a whole.
  void finish(TelemetrySeries& series);

  bool empty() const { return count_ == 0; }
  const ReadingDoubts& doubts() const { return doubts_; }
  // Whether the power sensor was wrong too often for the rest of its readings to clear the GPU.
  bool power_sensor_failed() const;

 private:
  // What a card states of itself, which hardly ever changes.
  static constexpr std::array kSettings{Metric::power_limit_watts, Metric::max_sm_clock_mhz,
                                        Metric::slowdown_temperature_c, Metric::memory_total_bytes};
  static constexpr std::array kCounters{Metric::energy_joules, Metric::power_throttled_seconds,
                                        Metric::thermal_throttled_seconds, Metric::hardware_thermal_seconds,
                                        Metric::power_brake_seconds};

  void drop(ReadingDoubt doubt, Metric metric, double against = 0);
  void drop_impossible();
  void drop_out_of_line(const Reading& next);
  void check_power();
  void check_memory();
  void mend_counters(bool is_last);
  void release(TelemetrySeries& series, bool is_last);
  double highest_watts() const;

  Reading held_;
  std::int64_t count_ = 0;
  std::optional<double> limit_watts_;

  // Of the readings before `held_`, as the source gave them.
  std::optional<Nanoseconds> time_;
  double interval_ = 0;
  std::optional<double> watts_;
  std::array<std::optional<double>, kSettings.size()> settings_;
  std::array<std::optional<double>, kCounters.size()> totals_;

  std::array<MendedCounter, kCounters.size()> counters_;
  bool has_counters_ = false;
  ReadingDoubts doubts_;
};

// Finishes the check of a GPU's own series, and adds its doubts to those of the whole input.
void conclude(ReadingCheck& check, Gpu& gpu, ReadingDoubts& doubts);

}  // namespace gpuwhy
