// The counter, power and clock tracks under the page's timeline.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/report.hpp"

namespace gpuwhy {

// Turns a recording's time into the time that the window has covered by then.
class WindowClock {
 public:
  explicit WindowClock(std::span<const Slice> slices);

  Nanoseconds operator()(Nanoseconds time) const;
  Nanoseconds length() const { return length_; }
  std::vector<Nanoseconds> breaks(std::size_t most) const;

 private:
  struct Stretch {
    Interval time;
    Nanoseconds covered_before = 0;
  };
  std::vector<Stretch> stretches_;
  Nanoseconds length_ = 0;
};

struct Track {
  std::string_view label;
  std::string_view unit;
  double full = 0;                                  // the top of its scale, unless a value is higher
  std::vector<std::optional<std::int64_t>> values;  // means over equal parts of the window
};

// Those that were recorded during the window. Where counters and telemetry both have a metric, the counters win.
std::vector<Track> tracks_of(const TimelineReport& timeline, const Peaks& peaks, const WindowClock& clock,
                             std::size_t most_values);

}  // namespace gpuwhy
