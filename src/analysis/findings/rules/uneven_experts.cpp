// Ranks wait in an all-to-all for the one whose experts got most tokens.
#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::uneven_experts(const Account& account, const Unclaimed&) {
  if (!account.peers) return std::nullopt;
  // With an even load every rank does the mean work, so only the mean wait goes.
  Proposal proposal;
  const double ns = claim_part(account, wait_for(WaitCause::experts), {ActionId::balance_experts},
                               account.peers->expert_wait * account.length_ns(), proposal);
  const std::string rank = account.peers->wait ? account.peers->wait->rank : "";
  proposal.finding.summary = fmt::format(
      "The experts' load is uneven: on average a rank waits {} in all-to-alls for the one with most to compute{}.",
      time_per_step(account, ns), rank.empty() ? "" : ", mostly " + rank);
  proposal.finding.where = rank;
  if (!account.window.is_served())
    proposal.finding.caveat = "If these all-to-alls are of embedding tables, place the tables more evenly.";
  return proposal;
}

}  // namespace gpuwhy
