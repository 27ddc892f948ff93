// What the telemetry says of the time at which an Xid struck.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

struct XidMoment {
  bool comparable = false;          // the event and some of the telemetry share a clock
  bool zone_assumed = false;        // that took the event's time to be in UTC
  std::vector<std::size_t> logged;  // the GPUs whose logs cover it
  std::optional<Load> load;         // their mean just before it
  Nanoseconds load_age_ns = 0;
};

// The logs of some GPUs, in which times are looked up.
class XidLoads {
 public:
  // `gpus` and `use` must outlive this.
  XidLoads(const std::vector<std::size_t>& chosen, std::span<const WatchedGpu> gpus, const UseReport& use);

  XidMoment at(const XidEvent& event);

 private:
  struct Stretch {
    Interval time;
    std::size_t gpu = 0;
    Nanoseconds reached = 0;  // the latest end of this and the earlier ones
  };
  struct OnClock {
    Interval span;
    std::vector<Stretch> stretches;  // by their start
  };

  const Reading* reading_before(std::size_t gpu, Nanoseconds time);

  std::span<const WatchedGpu> gpus_;
  const UseReport& use_;
  std::map<Clock, OnClock> clocks_;
  std::map<std::size_t, std::vector<const Reading*>> readings_;  // of each GPU, those that tell its load, by time
};

}  // namespace gpuwhy
