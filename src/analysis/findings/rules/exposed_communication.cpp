// Collectives that no compute hides.
#include <algorithm>

#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::exposed_communication(const Account& account, const Unclaimed& unclaimed) {
  constexpr double kHideable = 0.8;  // the last gradients of a step have nothing left to hide behind
  double exposed_ns = 0;
  for (const Ledger& work : unclaimed.works) exposed_ns += static_cast<double>(work[Line::communication]);
  if (exposed_ns <= 0 || !account.has_timeline()) return std::nullopt;

  // What cannot hide behind compute can still be halved by sending 16 bits, or less often.
  const auto hidden_ns = static_cast<double>(account.sweep.collective_ns - account.sweep.in(Lane::communication));
  const double cover_ns = static_cast<double>(account.sweep.in(Lane::compute)) - hidden_ns;
  const double share = std::clamp(cover_ns / exposed_ns, 0.5, kHideable);

  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const auto ns = static_cast<double>(unclaimed.works[i][Line::communication]);
    proposal.remove(i, Line::communication, {ActionId::overlap_collectives}, ns * share, ns);
  }
  proposal.finding.summary =
      fmt::format("Collectives run for {} with no compute beside them.", time_per_step(account, exposed_ns));
  if (!account.peers)
    proposal.finding.caveat = "Part of this may be waiting for a slower rank; all ranks' files together tell.";
  return proposal;
}

}  // namespace gpuwhy
