// What the host was doing while the GPU sat idle for long.
#pragma once

#include <vector>

#include "analysis/timeline/sweep.hpp"

namespace gpuwhy {

enum class PauseCause : std::uint8_t {
  loading,     // in a data loader
  peer,        // on another GPU of the same process
  queued,      // at nothing that matters: the next work had long been launched
  copying,     // in a copy to or from the GPU
  preparing,   // compiling, loading kernels (as a slow launch does) or allocating GPU memory
  waiting,     // in a collective on the host
  profiling,   // in the profiler's own work
  operators,   // in framework operators or GPU calls
  outside,     // in nothing that was traced: Python, I/O, sleep
  unrecorded,  // the input has no operators, so it cannot tell
};

struct Pause {
  std::size_t gap = 0;  // into Sweep::gaps
  PauseCause cause = PauseCause::unrecorded;
  Index range = kNone;  // the shortest host range that covers most of it
  Index site = kNone;   // where the host was
};

inline constexpr Nanoseconds kShortestPause = 500 * kMicrosecond;

// Whether the work that ended a gap was launched before the gap began, so that the host did not cause it.
bool was_queued(const Timeline& timeline, const Gap& gap);

// One for each gap of kShortestPause or more, in order.
std::vector<Pause> find_pauses(const Timeline& timeline, const Sweep& sweep);

}  // namespace gpuwhy
