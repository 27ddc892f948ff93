// This rank waits in collectives for a slower one.
#include <algorithm>

#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> find_straggler(const Profile& profile, const Unclaimed& unclaimed) {
  const auto exposed_ns = static_cast<double>(profile.ledger[Line::communication]);
  if (!profile.wait || exposed_ns <= 0) return std::nullopt;
  const double share = std::min(profile.wait->ns / exposed_ns, 1.0);

  Proposal proposal;
  for (Index i = 0; i < profile.works().size(); ++i) {
    if (profile.works()[i].lane != Lane::communication) continue;
    const double ns = unclaimed.left_ns(i) * share;
    proposal.claim(i, Line::communication, {ns, ns / 2, ns});
  }
  proposal.finding.summary =
      fmt::format("The other ranks wait {} in collectives for {}, which {}.",
                  time_per_step(profile, exposed_ns * share), profile.wait->rank, profile.wait->cause);
  proposal.finding.fix =
      "Even out the work: balance batch and sequence lengths, move logging off that rank, and check its GPU's clocks "
      "and its CPUs. A report on that rank's file alone shows its own fixes.";
  proposal.finding.where = profile.wait->rank;
  return proposal;
}

}  // namespace gpuwhy
