// Each rank's collectives, call by call, and what the same calls on other ranks show of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/collectives/row.hpp"
#include "analysis/timeline/sweep.hpp"

namespace gpuwhy {

enum class WaitCause : std::uint8_t { late_rank, pipeline, experts };

// One call.
struct Exchange {
  Index position = kNone;  // in the timeline
  Index row = kNone;
  Index attentions = 0;  // the attention kernels before it
  int peer = -1;
  WaitCause cause = WaitCause::late_rank;
  Interval time;
  double bytes = 0;  // its full size; 0 if it is not known, as is the next
  double received_bytes = 0;
  double share = 0;             // of it that lies in the window
  Nanoseconds computed_ns = 0;  // that the GPU had spent on compute when it began
  // Its length on the rank that came last, and so waited for none.
  std::optional<Nanoseconds> transfer_ns;

  double hidden_ns = 0;
  double exposed_ns = 0;
  double wait_ns = 0;  // a part of that
  double slow_ns = 0;  // another: the transfer, beyond what it would take on a sound link
};

// The large messages that lose most time to their link.
struct SlowLink {
  Index row = kNone;
  int peer = -1;
  double bytes = 0;
  double gbps = 0;
  std::optional<double> others_gbps;  // of the same messages between other ranks, where those show it to be slow
};

struct Traffic {
  std::vector<Exchange> calls;      // by start; also those outside the window, which help to match the rest
  std::vector<CollectiveRow> rows;  // some may have no call in the window
  std::optional<SlowLink> slow_link;

  double sum(double Exchange::*part) const;
  double wait_ns(WaitCause cause) const;
  double matched_ns() const;  // the exposed time of which the wait is known
};

// One GPU of a job.
struct Participant {
  const Timeline& timeline;
  const Window& window;
  const Sweep& sweep;
  const DeviceSpec* spec;
  Traffic& traffic;
};

// The job's ranks, those whose files are missing too.
int world_size_of(std::span<const Participant> ranks);

// Fills the traffic of GPUs that work together, or of one alone.
void measure_traffic(std::span<const Participant> ranks);

// Its stages, in order.
void list_exchanges(const Participant& rank, int world_size);         // exchanges.cpp
void match_exchanges(std::span<const Participant> ranks);             // matching.cpp
void find_links(std::span<const Participant> ranks, int world_size);  // links.cpp, as is the next
void find_slow_links(std::span<const Participant> ranks);

// What crosses each link, as a share of the full size. Nothing where that needs a group's size which is not known.
std::optional<double> bus_factor(const CollectiveRow& row);

// Those with calls in the window, most exposed time first.
std::vector<CollectiveRow> rows_of(const Traffic& traffic);
std::vector<StepLoad> step_loads(const Timeline& timeline, const Window& window, const Sweep& sweep);

}  // namespace gpuwhy
