// A server waits for its next request.
#include "analysis/account/phases.hpp"
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::no_requests(const Account& account, const Unclaimed& /*unclaimed*/) {
  if (!account.window.is_served()) return std::nullopt;
  double ns = 0;
  std::int64_t rests = 0;
  for (const Gap& gap : account.sweep.gaps) {
    if (!is_rest(account, gap)) continue;
    ns += static_cast<double>(gap.time.length());
    ++rests;
  }
  Proposal proposal;
  proposal.remove(kNone, Line::host_stall, {ActionId::feed_gpu}, ns);
  proposal.finding.summary = fmt::format("The server had no request to work on for {}, in {}.", format_duration(ns),
                                         format_count(rests, "pause"));
  proposal.finding.saving.basis = SavingBasis::per_token;
  return proposal;
}

}  // namespace gpuwhy
