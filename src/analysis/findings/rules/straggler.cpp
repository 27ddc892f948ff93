// This rank waits in collectives for a slower one.
#include <algorithm>

#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// No rank is the slowest overall, yet most of the time in collectives is waiting. One step could not show that.
std::optional<Proposal> stragglers_in_turn(const Account& account) {
  const double wait_ns = account.traffic.wait_ns(WaitCause::late_rank);
  const auto exposed_ns = static_cast<double>(account.ledger[Line::communication]);
  if (account.window.steps.size() < 2 || 2 * wait_ns < exposed_ns) return std::nullopt;
  Proposal proposal;
  claim_part(account, wait_for(WaitCause::late_rank), {ActionId::balance_ranks}, wait_ns, proposal);
  proposal.finding.summary =
      fmt::format("The ranks take turns at arriving last, and a typical one waits {} in collectives.",
                  time_per_step(account, wait_ns));
  return proposal;
}

}  // namespace

std::optional<Proposal> rules::straggler(const Account& account, const Unclaimed& unclaimed) {
  if (!account.peers || account.peers->pipeline) return std::nullopt;
  if (!account.peers->wait) return stragglers_in_turn(account);
  const Wait& wait = *account.peers->wait;
  double left_ns = 0;
  for (const Ledger& work : unclaimed.works) left_ns += static_cast<double>(work[Line::communication]);
  const double wait_ns = std::min(wait.ns - account.traffic.wait_ns(WaitCause::experts), left_ns);
  if (wait_ns <= 0) return std::nullopt;

  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const double ns = static_cast<double>(unclaimed.works[i][Line::communication]) * wait_ns / left_ns;
    proposal.remove(i, Line::communication, {ActionId::balance_ranks}, ns);
  }
  proposal.finding.summary = fmt::format("The other ranks wait {} in collectives for {}, which {}.",
                                         time_per_step(account, wait_ns), wait.rank, wait.cause);
  proposal.finding.where = wait.rank;
  return proposal;
}

}  // namespace gpuwhy
