// Collectives that no compute hides.
#include <algorithm>

#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// No overlap shortens a wait for another stage, for busier experts or for a rank that is always slower.
// What a slow link adds has a finding of its own.
double hideable_ns(const Account& account, const Exchange& call) {
  const bool passing = call.cause == WaitCause::late_rank && !(account.peers && account.peers->wait);
  return std::max(call.exposed_ns - (passing ? 0 : call.wait_ns) - call.slow_ns, 0.0);
}

Index main_row_of(const Account& account) {
  std::vector<double> ns(account.traffic.rows.size());
  for (const Exchange& call : account.traffic.calls) ns[call.row] += hideable_ns(account, call);
  return static_cast<Index>(std::ranges::max_element(ns) - ns.begin());
}

}  // namespace

std::optional<Proposal> rules::exposed_communication(const Account& account, const Unclaimed& unclaimed) {
  constexpr double kHideable = 0.8;  // the last gradients of a step have nothing left to hide behind
  constexpr double kHalf = 0.5;
  if (account.traffic.rows.empty()) return std::nullopt;
  std::vector<double> open_ns = by_work(account, [&](const Exchange& call) { return hideable_ns(account, call); });
  double exposed_ns = 0;
  for (Index i = 0; i < open_ns.size(); ++i) {
    exposed_ns += open_ns[i] = std::min(open_ns[i], static_cast<double>(unclaimed.works[i][Line::communication]));
  }
  // A straggler also puts off the calls that follow the one it is waited for in.
  if (account.peers && account.peers->wait && exposed_ns > 0) {
    const double left_ns = static_cast<double>(account.ledger[Line::communication]) - account.peers->wait->ns;
    const double kept = std::clamp(left_ns / exposed_ns, 0.0, 1.0);
    for (double& ns : open_ns) ns *= kept;
    exposed_ns *= kept;
  }
  if (exposed_ns <= 0) return std::nullopt;
  const Index main_row = main_row_of(account);
  const CollectiveRow& row = account.traffic.rows[main_row];
  const Parallelism parallelism = parallelism_of(account, main_row);

  // What cannot hide behind compute can still be halved by sending 16 bits, or less often. So can what the next kernel
  // needs at once.
  const auto hidden_ns = static_cast<double>(account.sweep.collective_ns - account.sweep.in(Lane::communication));
  const double cover_ns = static_cast<double>(account.sweep.in(Lane::compute)) - hidden_ns;
  const double share = parallelism >= Parallelism::tensor ? kHalf : std::clamp(cover_ns / exposed_ns, kHalf, kHideable);

  // One stage's file cannot measure the bubble, but that is what its sends and receives mostly are.
  const bool lone_stage =
      parallelism == Parallelism::pipeline && !row.wait_ns && !(account.peers && account.peers->pipeline);
  const Action action =
      lone_stage ? Action{ActionId::more_microbatches} : Action{ActionId::overlap_collectives, parallelism};
  Proposal proposal;
  for (Index i = 0; i < open_ns.size(); ++i)
    proposal.remove(i, Line::communication, action, open_ns[i] * share, open_ns[i]);
  proposal.finding.summary =
      fmt::format("Collectives run for {} with no compute beside them{}.", time_per_step(account, exposed_ns),
                  row.kind == CollectiveKind::other ? "" : ", chiefly " + words_for(row));
  if (lone_stage) {
    proposal.finding.caveat =
        "This takes the sends and receives for a pipeline's bubble; all ranks' files together tell.";
  } else if (!account.peers) {
    proposal.finding.caveat = "Part of this may be waiting for a slower rank; all ranks' files together tell.";
  }
  return proposal;
}

}  // namespace gpuwhy
