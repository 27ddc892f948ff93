#include "import/formats/run/payloads/exchanges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "import/core/timeline/tables.hpp"

namespace gpuwhy::run_import {
namespace {

// For these, NCCL's size is one rank's share of what a rank gives, or gets, or both.
struct Shares {
  std::string_view name;
  bool gives_all = false, gets_all = false;
};
constexpr Shares kShares[] = {{"ncclAllGather", false, true},
                              {"ncclGather", false, true},
                              {"ncclReduceScatter", true, false},
                              {"ncclScatter", true, false},
                              {"ncclAlltoAll", true, true}};

std::string_view kind_of(const record::NcclCall& call) {
  std::string_view name = call.name;
  if (name.ends_with("Config")) name.remove_suffix(std::string_view("Config").size());
  return name;
}

bool is_send(const record::NcclCall* call) { return kind_of(*call) == "ncclSend"; }
bool is_between_two(const record::NcclCall* call) { return is_send(call) || kind_of(*call) == "ncclRecv"; }

// 0, which is unknown, for more than any call could move.
std::uint64_t whole_size(double bytes) { return bytes < 1e18 ? static_cast<std::uint64_t>(bytes) : 0; }

// PyTorch and XLA make an all-to-all of a send to, and a receive from, every rank of the group.
Collective sends_and_receives(std::span<const record::NcclCall* const> calls, int ranks, StringPool& names) {
  std::set<int> to, from, peers;
  double sent = 0, received = 0;
  for (const record::NcclCall* call : calls) {
    (is_send(call) ? to : from).insert(call->peer);
    (is_send(call) ? sent : received) += static_cast<double>(call->bytes);
    peers.insert(call->peer);
  }
  const bool counts_from_0 = *peers.begin() == 0 && *peers.rbegin() == std::ssize(peers) - 1;
  const bool is_everyone = counts_from_0 && (ranks > 0 ? std::ssize(peers) == ranks && ranks > 1 : peers.size() > 2);
  const bool is_all_to_all = is_everyone && to == from;
  return {.name = names.intern(is_all_to_all  ? "ncclAlltoAll"
                               : from.empty() ? "ncclSend"
                               : to.empty()   ? "ncclRecv"
                                              : "ncclSendRecv"),
          .peer = peers.size() == 1 ? std::max(*peers.begin(), -1) : -1,
          .in_bytes = whole_size(sent),
          .out_bytes = whole_size(received)};
}

}  // namespace

// NCCL does not tell the size of a communicator that was split from another. But where every rank of the job is in
// this recording, its members can be counted.
Exchanges::Exchanges(std::span<const PayloadTables> processes, StringPool& names) : names_(names) {
  std::map<std::uint64_t, std::set<const PayloadTables*>> members;
  std::size_t most_ranks = 0;
  for (const PayloadTables& process : processes) {
    std::set<std::uint32_t> sizes;  // 0 stands for any that was split off
    for (const auto& [hash, ranks] : process.communicators) {
      most_ranks = std::max<std::size_t>(most_ranks, ranks);
      if (hash == 0 || ranks != 0) sizes.insert(ranks);
      if (hash != 0) members[hash].insert(&process);
      if (hash != 0 && to_property(ranks)) sizes_[hash] = static_cast<int>(ranks);
    }
    only_sizes_.push_back(sizes.size() == 1 ? to_property(*sizes.begin()).value_or(0) : 0);
  }
  const auto whole = std::ranges::find_if(sizes_, [&](const auto& stated) {
    return most_ranks > 1 && std::cmp_equal(stated.second, most_ranks) && members[stated.first].size() == most_ranks;
  });
  if (whole == sizes_.end()) return;
  const std::set<const PayloadTables*>& world = members[whole->first];
  for (const auto& [hash, seen] : members) {
    if (std::ranges::includes(world, seen)) sizes_.try_emplace(hash, seen.size());
  }
}

// Calls of several kinds may share a kernel, which then has only its group.
Collective Exchanges::collective_of(const Calls& calls, int ranks) {
  const std::string_view kind = kind_of(*calls[0]);
  Collective collective;
  if (std::ranges::all_of(calls, is_between_two)) {
    collective = sends_and_receives(calls, ranks, names_);
  } else if (std::ranges::all_of(calls, [&](const record::NcclCall* call) { return kind_of(*call) == kind; })) {
    const auto* const listed = std::ranges::find(kShares, kind, &Shares::name);
    const Shares shares = listed != std::end(kShares) ? *listed : Shares{};
    double bytes = 0;
    for (const record::NcclCall* call : calls) bytes += static_cast<double>(call->bytes);
    collective = {.name = names_.intern(kind),
                  .in_bytes = whole_size(bytes * (shares.gives_all ? ranks : 1)),
                  .out_bytes = whole_size(bytes * (shares.gets_all ? ranks : 1))};
  }
  if (calls[0]->communicator != 0) collective.group = names_.intern(fmt::format("{:#018x}", calls[0]->communicator));
  collective.group_size = ranks;
  return collective;
}

// A group launches a kernel for each communicator, in the order of their hashes. One communicator gets several if the
// process has several of its GPUs, or if the work does not fit one.
std::vector<Collective> Exchanges::collectives_of(std::size_t process, const record::Exchange& exchange,
                                                  std::size_t kernels, int likely_size) {
  std::map<std::uint64_t, Calls> by_communicator;
  for (const record::NcclCall& call : exchange) by_communicator[call.communicator].push_back(&call);
  if (kernels == 0 || (by_communicator.size() != 1 && by_communicator.size() != kernels)) return {};
  std::vector<Collective> collectives;
  for (const auto& [hash, calls] : by_communicator) {
    const auto stated = sizes_.find(hash);
    const int ranks = stated != sizes_.end() ? stated->second : likely_size > 0 ? likely_size : only_sizes_[process];
    collectives.push_back(collective_of(calls, ranks));
  }
  if (collectives.size() == kernels) return collectives;
  collectives[0].in_bytes /= kernels;
  collectives[0].out_bytes /= kernels;
  return {kernels, collectives[0]};
}

}  // namespace gpuwhy::run_import
