// What each metric of a reading measures, and which values of it a real GPU can give.
#pragma once

#include "model/reading.hpp"

namespace gpuwhy {

// A card overshoots its power limit for moments, but not by this factor.
inline constexpr double kFarOverLimit = 2;

enum class Dimension : std::uint8_t { none, share, power, energy, temperature, frequency, memory, time };

constexpr Dimension dimension_of(Metric metric) {
  using enum Metric;
  switch (metric) {
    case power_watts:
    case power_limit_watts:
      return Dimension::power;
    case energy_joules:
      return Dimension::energy;
    case temperature_c:
    case slowdown_temperature_c:
    case temperature_margin_c:
      return Dimension::temperature;
    case sm_clock_mhz:
    case max_sm_clock_mhz:
    case memory_clock_mhz:
      return Dimension::frequency;
    case memory_used_bytes:
    case memory_total_bytes:
      return Dimension::memory;
    case power_throttled_seconds:
    case thermal_throttled_seconds:
    case hardware_thermal_seconds:
    case power_brake_seconds:
      return Dimension::time;
    case throttle_reasons:
    case processes:
    case uncorrected_memory_errors:
    case count_:
      return Dimension::none;
    default:
      return Dimension::share;
  }
}

constexpr double highest_plausible(Metric metric) {
  switch (dimension_of(metric)) {
    case Dimension::share:
      return metric == Metric::power_share ? kFarOverLimit : 1;
    case Dimension::power:
      return 4'000;
    case Dimension::temperature:  // a card has shut itself down well before
      return 125;
    case Dimension::frequency:
      return metric == Metric::memory_clock_mhz ? 50'000 : 6'000;
    case Dimension::memory:
      return 0x1p42;
    default:
      return 1e15;
  }
}

constexpr bool plausible(Metric metric, double value) {
  return value >= (dimension_of(metric) == Dimension::temperature ? -60 : 0) && value <= highest_plausible(metric);
}

}  // namespace gpuwhy
