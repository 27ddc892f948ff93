// The rank that enters a collective last waits for none, so the shortest of a call's lengths is its transfer.
#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "analysis/collectives/names.hpp"
#include "analysis/collectives/pairing.hpp"

namespace gpuwhy {
namespace {

// One rank's side of a group's calls of one kind.
struct Side {
  const Participant* rank = nullptr;
  CollectiveRow* row = nullptr;
  CallSeries calls;
};

// A call, as one rank made it.
struct Arrival {
  const CallSeries* calls = nullptr;
  Index at = 0;

  bool has(int offset) const {
    return std::int64_t{at} + offset >= 0 && std::int64_t{at} + offset < std::ssize(*calls);
  }
  const Exchange& call(int offset = 0) const { return *(*calls)[at + offset]; }
  double computed_before(int offset = 0) const {
    return static_cast<double>(call(offset).computed_ns - call(offset - 1).computed_ns);
  }
};

// Whether a rank that took `longer` times as long before a call was slower in the nearest other stretch of work too.
// Nothing if there is no other call to tell by.
std::optional<bool> is_slower_throughout(Arrival own, Arrival last, double longer) {
  constexpr double kLeastStretch = 0.1, kAlsoSlower = 1.0 / 3;
  std::optional<bool> slower;
  for (const int offset : {-1, 1, -2, 2, -3, 3}) {
    if (!own.has(offset) || !own.has(offset - 1) || !last.has(offset) || !last.has(offset - 1)) continue;
    slower = false;
    const double own_ns = own.computed_before(offset), last_ns = last.computed_before(offset);
    if (own_ns > kLeastStretch * own.computed_before()) return last_ns / own_ns - 1 > kAlsoSlower * (longer - 1);
  }
  return slower;
}

// Experts run between two all-to-alls, with no attention, and a rank with busier ones gets more data and computes for
// longer. Where sizes do not show it, it is slower only there, whereas a slow GPU is slower everywhere.
bool waits_for_experts(Arrival own, Arrival last) {
  constexpr double kMoreData = 1.05, kExplained = 0.5, kLonger = 1.2;
  if (!own.has(-1) || !last.has(-1) || last.call().attentions != last.call(-1).attentions) return false;
  const double own_ns = own.computed_before(), last_ns = last.computed_before();
  const auto wait_ns = static_cast<double>(own.call().time.length() - last.call().time.length());
  if (last_ns <= own_ns || last_ns - own_ns < kExplained * wait_ns) return false;
  if (last.call(-1).received_bytes > kMoreData * own.call(-1).received_bytes) return true;
  if (last.call().bytes > kMoreData * own.call().bytes) return true;
  const double longer = last_ns / std::max(own_ns, 1.0);
  return longer >= kLonger && !is_slower_throughout(own, last, longer).value_or(true);
}

void match_group(std::vector<Side>& sides) {
  constexpr double kUnevenSplits = 16;  // the ranks of an all-to-all may send different amounts
  const bool all_to_all = sides[0].row->kind == CollectiveKind::all_to_all;
  const double leeway = all_to_all || is_point_to_point(sides[0].row->kind) ? kUnevenSplits : 1;
  const CallSeries& reference =
      std::ranges::max_element(sides, {}, [](const Side& s) { return s.calls.size(); })->calls;
  std::vector<Arrival> last(reference.size());
  std::vector<int> arrivals(reference.size());
  std::vector<std::vector<Index>> partners;
  for (const Side& side : sides) {
    const std::vector<Index>& paired = partners.emplace_back(pair_calls(side.calls, reference, leeway));
    for (Index i = 0; i < paired.size(); ++i) {
      if (paired[i] == kNone) continue;
      const bool first = arrivals[paired[i]]++ == 0;
      if (first || side.calls[i]->time.length() < last[paired[i]].call().time.length())
        last[paired[i]] = {&side.calls, i};
    }
  }
  for (std::size_t s = 0; s < sides.size(); ++s) {
    Side& side = sides[s];
    for (Index i = 0; i < side.calls.size(); ++i) {
      const Index call = partners[s][i];
      if (call == kNone || arrivals[call] < 2) continue;
      side.calls[i]->transfer_ns = last[call].call().time.length();
      if (all_to_all && waits_for_experts({&side.calls, i}, last[call])) side.calls[i]->cause = WaitCause::experts;
      side.row->ranks_seen = std::max(side.row->ranks_seen, arrivals[call]);
    }
  }
}

// A ring or an all-to-all has every rank in every call. The ends of a pipeline make half as many as its other stages.
bool all_take_part(const std::vector<Side>& sides) {
  constexpr double kMostLost = 1.3;
  const CollectiveRow& row = *sides[0].row;
  if (!is_point_to_point(row.kind)) return true;
  if (row.kind != CollectiveKind::send_receive || parallelism_named(row.purpose) == Parallelism::pipeline) return false;
  const auto [fewest, most] =
      std::ranges::minmax_element(sides, {}, [](const Side& side) { return side.calls.size(); });
  return static_cast<double>(most->calls.size()) < kMostLost * static_cast<double>(fewest->calls.size());
}

// Messages of one size over one link all take as long, and one end of each finds the other ready.
void match_messages(const std::vector<Side*>& sides) {
  struct Route {
    Nanoseconds shortest_ns = std::numeric_limits<Nanoseconds>::max();
    std::set<const Participant*> ranks;
  };
  std::map<std::tuple<std::string_view, std::string_view, std::pair<int, int>, double>, Route> routes;
  const auto route_of = [&](const Side& side, const Exchange& call) -> Route& {
    // NCCL numbers a peer within its group, and PyTorch within the job.
    const std::optional<int> rank = side.rank->timeline.gpu().rank;
    const bool known = rank && call.peer >= 0 && side.rank->timeline.recording().kind == SourceKind::profiler_trace;
    const auto ends = known ? std::pair(std::min(*rank, call.peer), std::max(*rank, call.peer)) : std::pair(-1, -1);
    return routes[{side.row->group, side.row->ranks, ends, call.bytes}];
  };
  for (const Side* side : sides) {
    for (const Exchange* call : side->calls) {
      Route& route = route_of(*side, *call);
      route.shortest_ns = std::min(route.shortest_ns, call->time.length());
      route.ranks.insert(side->rank);
    }
  }
  for (const Side* side : sides) {
    for (Exchange* call : side->calls) {
      const Route& route = route_of(*side, *call);
      if (route.ranks.size() < 2) continue;
      call->transfer_ns = route.shortest_ns;
      side->row->ranks_seen = 2;
    }
  }
}

}  // namespace

void match_exchanges(std::span<const Participant> ranks) {
  // Two profilers' views of one rank are not two ranks, so the format is part of a group's identity.
  using Identity = std::tuple<std::string_view, CollectiveKind, std::string_view, std::string_view, int, bool, bool>;
  std::map<Identity, std::vector<Side>> groups;
  for (const Participant& rank : ranks) {
    std::vector<CallSeries> series(rank.traffic.rows.size());
    for (Exchange& call : rank.traffic.calls) series[call.row].push_back(&call);
    for (std::size_t i = 0; i < series.size(); ++i) {
      CollectiveRow& row = rank.traffic.rows[i];
      if (row.group_size == 1) continue;
      std::ranges::stable_sort(series[i], {}, [](const Exchange* call) { return call->time.end; });
      groups[{rank.timeline.recording().format, row.kind, row.group, row.ranks, row.group_size.value_or(0),
              row.size_assumed, row.bytes.has_value()}]
          .push_back({&rank, &row, std::move(series[i])});
    }
  }
  std::vector<Side*> messages;
  for (auto& [identity, sides] : groups) {
    if (sides.size() > 1 && all_take_part(sides)) {
      match_group(sides);
    } else if (is_point_to_point(sides[0].row->kind)) {
      for (Side& side : sides) messages.push_back(&side);
    }
  }
  match_messages(messages);
}

}  // namespace gpuwhy
