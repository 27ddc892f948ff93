#include "analysis/load/xid_loads.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/load/gpu_use.hpp"
#include "analysis/load/logged_time.hpp"
#include "base/calendar.hpp"

namespace gpuwhy {
namespace {

// A reading counts for an event this many of the track's intervals later: logging often stops when a GPU fails.
constexpr double kReachIntervals = 3;
constexpr Nanoseconds kLeastReach = 5 * kSecond;
// More GPUs than this are no single node, and their mean says nothing about an error.
constexpr std::size_t kMostAveraged = 64;

double reach_of(const TelemetrySeries& series) {
  const double interval =
      static_cast<double>(series.duration().value_or(0)) / static_cast<double>(series.track().size());
  return std::max<double>(kLeastReach, kReachIntervals * interval);
}

// The event's time on the telemetry's clock. Where only one side knows its zone, the other is taken to share it.
std::optional<Nanoseconds> on_clock_of(Clock clock, Interval span, const XidEvent& event) {
  if (!event.time || event.clock == Clock::elapsed || clock == Clock::elapsed) return std::nullopt;
  const Nanoseconds time = *event.time + (clock == Clock::utc ? 0 : event.utc_offset);
  if (is_dated(event.clock) && is_dated(clock)) return time;
  if (event.clock == Clock::time_of_day || clock == Clock::time_of_day) {
    if (span.length() >= kDay) return std::nullopt;
    return span.start + ((time - span.start) % kDay + kDay) % kDay;
  }
  CalendarDate date = date_at(time);
  std::optional<Nanoseconds> result;
  for (const Nanoseconds edge : {span.start, span.end}) {
    date.year = date_at(edge).year;
    const std::optional<std::int64_t> day = days_since_epoch(date);
    if (day && !(result >= span.start)) result = *day * kDay + time % kDay;
  }
  return result;
}

Nanoseconds later_by(Nanoseconds time, double ns) {
  return static_cast<double>(time) + ns < 0x1p62 ? time + std::llround(std::min(ns, 0x1p62))
                                                 : std::numeric_limits<Nanoseconds>::max();
}

}  // namespace

XidLoads::XidLoads(const std::vector<std::size_t>& chosen, std::span<const WatchedGpu> gpus, const UseReport& use)
    : gpus_(gpus), use_(use) {
  for (const std::size_t gpu : chosen) {
    const TelemetrySeries& series = gpus[gpu].recorded.telemetry;
    if (!series.span()) continue;
    OnClock& log = clocks_.try_emplace(series.clock(), OnClock{*series.span()}).first->second;
    log.span = {std::min(log.span.start, series.span()->start), std::max(log.span.end, series.span()->end)};
    for (const Interval time : logged_stretches(series))
      log.stretches.push_back({{time.start, later_by(time.end, reach_of(series))}, gpu});
  }
  for (auto& [clock, log] : clocks_) {
    std::ranges::stable_sort(log.stretches, {}, [](const Stretch& stretch) { return stretch.time.start; });
    Nanoseconds reached = std::numeric_limits<Nanoseconds>::min();
    for (Stretch& stretch : log.stretches) stretch.reached = reached = std::max(reached, stretch.time.end);
  }
}

// The latest reading that says anything, at or shortly before the time.
const Reading* XidLoads::reading_before(std::size_t gpu, Nanoseconds time) {
  const TelemetrySeries& series = gpus_[gpu].recorded.telemetry;
  const auto time_of = [](const Reading* reading) { return *reading->time; };
  const auto [entry, fresh] = readings_.try_emplace(gpu);
  std::vector<const Reading*>& readings = entry->second;
  if (fresh) {
    for (const Reading& reading : series.track()) {
      const bool tells = utilization_of(reading) || reading[Metric::power_watts] || reading[Metric::sm_active];
      if (reading.time && tells) readings.push_back(&reading);
    }
    std::ranges::stable_sort(readings, {}, time_of);
  }
  const auto next = std::ranges::upper_bound(readings, time, {}, time_of);
  if (next == readings.begin()) return nullptr;
  const Reading* latest = *std::prev(next);
  return time <= later_by(*latest->time, reach_of(series)) ? latest : nullptr;
}

XidMoment XidLoads::at(const XidEvent& event) {
  XidMoment moment;
  std::vector<Load> loads;
  for (const auto& [clock, log] : clocks_) {
    const std::optional<Nanoseconds> time = on_clock_of(clock, log.span, event);
    if (!time) continue;
    moment.comparable = true;
    moment.zone_assumed |= clock == Clock::utc && event.clock != Clock::utc;
    auto next = std::ranges::upper_bound(log.stretches, *time, {}, [](const Stretch& it) { return it.time.start; });
    for (; next != log.stretches.begin() && moment.logged.size() <= kMostAveraged; --next) {
      const Stretch& stretch = *std::prev(next);
      if (stretch.reached < *time) break;
      if (stretch.time.end < *time) continue;
      moment.logged.push_back(stretch.gpu);
      const Reading* reading = reading_before(stretch.gpu, *time);
      if (reading == nullptr) continue;
      loads.push_back(load_of(*reading, *use_.gpus[stretch.gpu]));
      moment.load_age_ns = std::max(moment.load_age_ns, *time - *reading->time);
    }
  }
  if (std::ranges::any_of(loads, [](const Load& load) { return load.saturation.has_value(); })) {
    for (Load& load : loads) {
      if (!load.saturation && load.utilization && *load.utilization < kIdleBelow) load.saturation = 0;
    }
  }
  if (!loads.empty() && moment.logged.size() <= kMostAveraged) moment.load = mean_load(loads);
  return moment;
}

}  // namespace gpuwhy
