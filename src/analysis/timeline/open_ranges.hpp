#pragma once

#include <functional>
#include <map>

#include "analysis/timeline/timeline.hpp"

namespace gpuwhy {

// Which of some timed ranges were open at a moment.
class OpenRanges {
 public:
  OpenRanges(const HostTimeline& host, std::function<bool(const HostRange&)> wanted);

  // The innermost, or kNone.
  Index on(std::uint32_t thread, Nanoseconds time) const;
  // Or else the shortest on another thread, such as the one that waits for a backward pass.
  Index anywhere(std::uint32_t thread, Nanoseconds time) const;

 private:
  const HostTimeline& host_;
  std::function<bool(const HostRange&)> wanted_;
  std::map<std::uint32_t, std::vector<Index>> threads_;  // each by start
};

// Moments spread evenly over a time, at which to look: at least one, and a bounded number.
std::vector<Nanoseconds> moments_in(Interval time);

}  // namespace gpuwhy
