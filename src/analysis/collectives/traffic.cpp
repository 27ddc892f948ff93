#include "analysis/collectives/traffic.hpp"

#include <cmath>

#include "analysis/collectives/compute_time.hpp"

namespace gpuwhy {
namespace {

// A call waits first and transfers last, and compute may hide either part.
void split_exposed_time(const Participant& rank) {
  std::optional<ComputeTime> computed;
  for (Exchange& call : rank.traffic.calls) {
    if (!call.transfer_ns || call.exposed_ns <= 0) continue;
    const auto bare_ns = [&](Interval time) {
      const Nanoseconds inside_ns = rank.window.overlap(time);
      if (inside_ns == 0 || call.exposed_ns + 1 >= call.share * static_cast<double>(call.time.length()))
        return inside_ns;
      if (!computed) computed.emplace(rank.timeline);
      return std::min(time.length() - computed->during(time), inside_ns);
    };
    const Nanoseconds all_ns = bare_ns(call.time),
                      waiting_ns = bare_ns({call.time.start, call.time.end - *call.transfer_ns});
    if (all_ns > 0) call.wait_ns = call.exposed_ns * static_cast<double>(waiting_ns) / static_cast<double>(all_ns);
  }
}

struct RowSums {
  double calls = 0, bytes = 0, time_ns = 0, hidden_ns = 0, exposed_ns = 0;
  // Of the calls that were matched.
  double matched = 0, matched_bytes = 0, transfer_ns = 0, matched_exposed_ns = 0, wait_ns = 0;

  void add(const Exchange& call) {
    calls += call.share;
    bytes += call.share * call.bytes;
    time_ns += call.share * static_cast<double>(call.time.length());
    hidden_ns += call.share * call.hidden_ns;
    exposed_ns += call.exposed_ns;
    if (!call.transfer_ns) return;
    matched += call.share;
    matched_bytes += call.share * call.bytes;
    transfer_ns += call.share * static_cast<double>(*call.transfer_ns);
    matched_exposed_ns += call.exposed_ns;
    wait_ns += call.wait_ns;
  }
};

void fill_row(const RowSums& sums, CollectiveRow& row) {
  row.calls = sums.calls > 0 ? std::max<std::int64_t>(std::llround(sums.calls), 1) : 0;
  row.time_ns = std::llround(sums.time_ns);
  row.hidden_ns = std::llround(sums.hidden_ns);
  row.exposed_ns = std::llround(sums.exposed_ns);
  if (row.bytes) row.bytes = std::round(sums.bytes);
  const bool matched = sums.matched > 0;
  if (matched) {
    row.wait_ns = std::llround(sums.wait_ns);
    row.transfer_ns = std::llround(sums.matched_exposed_ns) - *row.wait_ns;
  } else {
    row.ranks_seen = 1;
  }
  const double bytes = matched ? sums.matched_bytes : sums.bytes, ns = matched ? sums.transfer_ns : sums.time_ns;
  const std::optional<double> factor = bus_factor(row);
  if (factor && bytes > 0 && ns > 0) row.bus_gbps = bytes * *factor / ns;
}

}  // namespace

double Traffic::sum(double Exchange::*part) const {
  double total = 0;
  for (const Exchange& call : calls) total += call.*part;
  return total;
}

double Traffic::wait_ns(WaitCause cause) const {
  double total = 0;
  for (const Exchange& call : calls) total += call.cause == cause ? call.wait_ns : 0;
  return total;
}

double Traffic::matched_ns() const {
  double total = 0;
  for (const Exchange& call : calls) total += call.transfer_ns ? call.exposed_ns : 0;
  return total;
}

std::optional<double> bus_factor(const CollectiveRow& row) {
  using enum CollectiveKind;
  if (row.kind == other || row.kind == barrier || row.group_size == 1) return std::nullopt;
  if (row.kind == broadcast || row.kind == reduce || is_point_to_point(row.kind)) return 1;
  if (!row.group_size) return std::nullopt;
  return (row.kind == all_reduce ? 2.0 : 1.0) * (*row.group_size - 1) / *row.group_size;
}

int world_size_of(std::span<const Participant> ranks) {
  int size = static_cast<int>(ranks.size());
  for (const Participant& rank : ranks) size = std::max(size, rank.timeline.recording().world_size.value_or(0));
  return size;
}

void measure_traffic(std::span<const Participant> ranks) {
  const int world_size = world_size_of(ranks);
  for (const Participant& rank : ranks) list_exchanges(rank, world_size);
  match_exchanges(ranks);
  for (const Participant& rank : ranks) {
    split_exposed_time(rank);
    std::vector<RowSums> sums(rank.traffic.rows.size());
    for (const Exchange& call : rank.traffic.calls) sums[call.row].add(call);
    for (std::size_t i = 0; i < sums.size(); ++i) fill_row(sums[i], rank.traffic.rows[i]);
  }
  find_links(ranks, world_size);
  find_slow_links(ranks);
}

std::vector<CollectiveRow> rows_of(const Traffic& traffic) {
  std::vector<CollectiveRow> rows = traffic.rows;
  std::erase_if(rows, [](const CollectiveRow& row) { return row.calls == 0; });
  std::ranges::stable_sort(rows, std::ranges::greater(),
                           [](const CollectiveRow& row) { return std::pair(row.exposed_ns, row.time_ns); });
  return rows;
}

std::vector<StepLoad> step_loads(const Timeline& timeline, const Window& window, const Sweep& sweep) {
  std::vector<StepLoad> loads;
  if (window.steps.empty()) return loads;
  const ComputeTime computed(timeline);
  for (const Interval step : window.steps) loads.push_back({step.length(), static_cast<double>(computed.during(step))});
  for (Index i = 0; i < timeline.size(); ++i) {
    const GpuEvent& event = timeline[i];
    if (timeline.lane_of(event) != Lane::communication) continue;
    loads[window.step_at(event.start + (event.end - event.start) / 2)].exposed_ns += sweep.own_ns[i];
  }
  return loads;
}

}  // namespace gpuwhy
