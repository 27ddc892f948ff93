// Which link each group uses, and whether its large messages go as fast as that link allows.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/collectives/traffic.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kLargeBytes = 8e6;  // smaller messages are bound by latency
constexpr double kLargeBytesPerRank = 5e5;
constexpr double kSlowShare = 0.2;  // of the peak; a sound link gives large messages the next share, or more
constexpr double kSoundShare = 0.5;
constexpr double kNetworkGbps = 50;  // one card of 400 Gb/s
constexpr double kSlowerThanOthers = 2;

// Ranks fill one node after another: of 8 GPUs, unless hosts' names or the GPUs' numbers show otherwise.
int ranks_per_node(std::span<const Participant> ranks) {
  constexpr int kUsual = 8;
  std::map<std::string_view, int> hosts;
  int most = 0, highest_index = 0;
  for (const Participant& rank : ranks) {
    const DeviceInfo& device = rank.timeline.gpu().device;
    if (!device.host.empty()) most = std::max(most, ++hosts[device.host]);
    highest_index = std::max(highest_index, device.index.value_or(0));
  }
  if (hosts.size() > 1) return most;
  for (int size = kUsual; size > std::max(highest_index, 1) && highest_index > 0; size /= 2) {
    const auto fits = [&](const Participant& rank) {
      const Gpu& gpu = rank.timeline.gpu();
      return !gpu.rank || *gpu.rank % size == gpu.device.index;
    };
    if (std::ranges::all_of(ranks, fits)) return size;
  }
  return std::max(kUsual, most);
}

std::optional<bool> spans_nodes(const CollectiveRow& row, int world_size, int per_node) {
  if (row.group_size > per_node) return true;
  // "[0, 8, ..., 56]"
  const std::string_view list = row.ranks.size() > 2 ? std::string_view(row.ranks).substr(1, row.ranks.size() - 2) : "";
  std::optional<double> node;
  for (const std::string_view item : split(list, ',')) {
    const std::optional<double> rank = parse_number(trim(item));
    if (!rank) continue;
    if (node && *node != std::floor(*rank / per_node)) return true;
    node = std::floor(*rank / per_node);
  }
  return node || (world_size > 1 && world_size <= per_node) ? std::optional(false) : std::nullopt;
}

// One rank's large messages of one size, in one group or to one peer.
struct Flow {
  Traffic* traffic = nullptr;
  std::vector<Exchange*> calls;
  double bus_bytes = 0;
  double transfer_ns = 0;

  const CollectiveRow& row() const { return traffic->rows[calls[0]->row]; }
  double gbps() const { return bus_bytes / transfer_ns; }
  // Flows that agree in this should go equally fast.
  auto likeness() const {
    const bool message = is_point_to_point(row().kind);
    return std::tuple(message ? CollectiveKind::send : row().kind, message ? 2 : row().group_size.value_or(0),
                      row().link ? std::optional(row().link->kind) : std::nullopt, calls[0]->bytes);
  }
  // Messages in a group that spans nodes take either link, and uneven all-to-alls last as long as their largest part.
  bool comparable() const {
    const bool in_node = row().link && row().link->kind != LinkKind::network;
    return row().kind != CollectiveKind::all_to_all && (in_node || (row().link && !is_point_to_point(row().kind)));
  }
};

std::vector<Flow> large_flows(std::span<const Participant> ranks) {
  std::vector<Flow> flows;
  for (const Participant& rank : ranks) {
    std::map<std::tuple<Index, int, double>, Flow> own;
    for (Exchange& call : rank.traffic.calls) {
      const CollectiveRow& row = rank.traffic.rows[call.row];
      const int size = is_point_to_point(row.kind) ? 2 : row.group_size.value_or(0);
      if (call.bytes < std::max(kLargeBytes, kLargeBytesPerRank * size) || call.share == 0 || !row.all_seen()) continue;
      const std::optional<double> factor = bus_factor(row);
      if (!factor || !call.transfer_ns || *call.transfer_ns <= 0) continue;
      Flow& flow = own.try_emplace({call.row, call.peer, call.bytes}, Flow{&rank.traffic}).first->second;
      flow.calls.push_back(&call);
      flow.bus_bytes += call.bytes * *factor;
      flow.transfer_ns += static_cast<double>(*call.transfer_ns);
    }
    for (auto& [key, flow] : own) flows.push_back(std::move(flow));
  }
  return flows;
}

}  // namespace

void find_links(std::span<const Participant> ranks, int world_size) {
  const int per_node = ranks_per_node(ranks);
  for (const Participant& rank : ranks) {
    for (CollectiveRow& row : rank.traffic.rows) {
      const std::optional<bool> spans = spans_nodes(row, world_size, per_node);
      if (spans == true && (rank.spec == nullptr || !link_spans_nodes(*rank.spec))) row.link = Link{LinkKind::network};
      if (spans != false || rank.spec == nullptr) continue;
      row.link = link_of(*rank.spec, is_point_to_point(row.kind) ? 1 : row.group_size.value_or(per_node) - 1);
    }
  }
}

void find_slow_links(std::span<const Participant> ranks) {
  const std::vector<Flow> flows = large_flows(ranks);
  std::map<decltype(Flow().likeness()), double> fastest;
  for (const Flow& flow : flows) fastest[flow.likeness()] = std::max(fastest[flow.likeness()], flow.gbps());
  std::map<const Traffic*, double> most_lost_ns;
  for (const Flow& flow : flows) {
    if (!flow.row().link) continue;
    const double peak = flow.row().link->gbps.value_or(kNetworkGbps), others = fastest[flow.likeness()];
    const bool behind = flow.comparable() && others > kSlowerThanOthers * flow.gbps();
    if (!behind && flow.gbps() >= kSlowShare * peak) continue;
    const double sound = behind ? others : kSoundShare * peak;
    double lost_ns = 0;
    for (Exchange* call : flow.calls) {
      call->slow_ns = (call->exposed_ns - call->wait_ns) * (1 - flow.gbps() / sound);
      lost_ns += call->slow_ns;
    }
    if (lost_ns <= most_lost_ns[flow.traffic]) continue;
    most_lost_ns[flow.traffic] = lost_ns;
    const Exchange& call = *flow.calls[0];
    flow.traffic->slow_link = {call.row, call.peer, call.bytes, flow.gbps(),
                               behind ? std::optional(others) : std::nullopt};
  }
}

}  // namespace gpuwhy
