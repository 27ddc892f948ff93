#pragma once

#include <algorithm>
#include <vector>

#include "analysis/timeline/timeline.hpp"

namespace gpuwhy {

// How long a GPU had computed by any moment, with kernels that overlap counted once.
class ComputeTime {
 public:
  explicit ComputeTime(const Timeline& timeline) {
    for (Index i = 0; i < timeline.size(); ++i) {
      const GpuEvent& event = timeline[i];
      if (timeline.lane_of(event) != Lane::compute) continue;
      if (runs_.empty() || runs_.back().time.end < event.start) {
        runs_.push_back({{event.start, event.end}, until(event.start)});
      }
      runs_.back().time.end = std::max(runs_.back().time.end, event.end);
    }
  }

  Nanoseconds until(Nanoseconds moment) const {
    const auto started = [&](const Run& run) { return run.time.start <= moment; };
    const auto next =
        !runs_.empty() && started(runs_.back()) ? runs_.end() : std::ranges::partition_point(runs_, started);
    if (next == runs_.begin()) return 0;
    return next[-1].before_ns + std::min(moment, next[-1].time.end) - next[-1].time.start;
  }
  Nanoseconds during(Interval time) const { return until(time.end) - until(time.start); }

 private:
  struct Run {
    Interval time;
    Nanoseconds before_ns = 0;
  };
  std::vector<Run> runs_;
};

}  // namespace gpuwhy
