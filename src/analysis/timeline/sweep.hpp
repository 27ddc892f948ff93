// Interval arithmetic over all streams: who owns each nanosecond of the window.
#pragma once

#include <array>
#include <vector>

#include "analysis/timeline/ledger.hpp"
#include "analysis/timeline/window.hpp"

namespace gpuwhy {

inline constexpr Nanoseconds kShortestStall = 5 * kMillisecond;

// A stretch in which nothing ran.
struct Gap {
  Interval time;
  Index next = kNone;  // the position of the event that ended it

  Line line() const { return time.length() >= kShortestStall ? Line::host_stall : Line::launch_gaps; }
};

// A stretch in which the same events ran, and one of those that own it.
struct Piece {
  Interval time;
  Index event = kNone;
};

struct Sweep {
  std::array<Nanoseconds, 3> lane_ns{};  // by Lane
  Nanoseconds collective_ns = 0;         // in which any collective ran, hidden or not
  // By position: the part of the window that each event owns. Events of one lane share their overlap equally.
  std::vector<double> own_ns;
  std::vector<Gap> gaps;
  std::vector<Piece> pieces;  // only on request

  Nanoseconds in(Lane lane) const { return lane_ns[static_cast<std::size_t>(lane)]; }
  Nanoseconds busy_ns() const { return lane_ns[0] + lane_ns[1] + lane_ns[2]; }
};

Sweep sweep(const Timeline& timeline, const Window& window, bool keep_pieces);

// From the first event's start to the last one's end, and the union of all events in between.
struct Extent {
  Nanoseconds span_ns = 0;
  Nanoseconds busy_ns = 0;
};
Extent extent_of(const Timeline& timeline);

}  // namespace gpuwhy
