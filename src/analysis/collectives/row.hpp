// What a report says of one GPU's collectives. docs/many-gpus.md defines each figure.
#pragma once

#include <optional>
#include <string>

#include "model/links.hpp"

namespace gpuwhy {

// `send_receive` is a kernel that may do both, or of which the direction is not known.
GPUWHY_NAMED_ENUM(CollectiveKind, all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce, gather,
                  scatter, barrier, send, receive, send_receive, other);

// How a job is divided among its ranks. `sharded` is data parallelism with divided weights, as in FSDP and ZeRO.
GPUWHY_NAMED_ENUM(Parallelism, unknown, data, sharded, tensor, context, pipeline, expert);

inline bool is_point_to_point(CollectiveKind kind) {
  return kind >= CollectiveKind::send && kind <= CollectiveKind::send_receive;
}

// The calls of one kind in one group, summed over the window.
struct CollectiveRow {
  CollectiveKind kind = CollectiveKind::other;
  std::string group;  // these three are empty where the input does not tell them
  std::string purpose;
  std::string ranks;
  std::optional<int> group_size;
  bool size_assumed = false;  // to be the whole job
  int ranks_seen = 1;         // whose calls were matched with these

  std::int64_t calls = 0;
  std::optional<double> bytes;  // full sizes: what an all-gather gives, and what a reduce-scatter takes
  Nanoseconds time_ns = 0;
  Nanoseconds hidden_ns = 0;   // behind compute
  Nanoseconds exposed_ns = 0;  // its part of the ledger's line
  // Parts of the exposed time, in the calls that another rank shows too.
  std::optional<Nanoseconds> wait_ns;
  std::optional<Nanoseconds> transfer_ns;
  std::optional<double> bus_gbps;
  std::optional<Link> link;

  // Otherwise the wait and the bus bandwidth are only the least that they can be.
  bool all_seen() const { return ranks_seen >= (is_point_to_point(kind) ? 2 : group_size.value_or(2)); }
};

// Where one step went.
struct StepLoad {
  Nanoseconds length_ns = 0;
  double compute_ns = 0;
  double exposed_ns = 0;  // in collectives
};

}  // namespace gpuwhy
