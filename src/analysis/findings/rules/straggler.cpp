// This rank waits in collectives for a slower one.
#include <algorithm>

#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::straggler(const Account& account, const Unclaimed& unclaimed) {
  const auto exposed_ns = static_cast<double>(account.ledger[Line::communication]);
  if (!account.peers || !account.peers->wait || exposed_ns <= 0) return std::nullopt;
  const Wait& wait = *account.peers->wait;
  const double share = std::min(wait.ns / exposed_ns, 1.0);

  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    if (account.works()[i].lane != Lane::communication) continue;
    const double ns = unclaimed.left_ns(i) * share;
    proposal.remove(i, Line::communication, {ActionId::balance_ranks}, ns);
  }
  proposal.finding.summary = fmt::format("The other ranks wait {} in collectives for {}, which {}.",
                                         time_per_step(account, exposed_ns * share), wait.rank, wait.cause);
  proposal.finding.where = wait.rank;
  return proposal;
}

}  // namespace gpuwhy
