// Another process takes turns on the GPU, as its context switches show.
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::time_slicing(const Account& account, const Unclaimed& unclaimed) {
  const std::optional<OtherProcesses>& others = account.attribution.others;
  if (!others || others->share <= 0) return std::nullopt;

  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const auto ns = static_cast<double>(unclaimed.works[i][Line::other_process]);
    proposal.remove(i, Line::other_process, {ActionId::own_gpu}, ns);
  }
  // Between its kernels the job may have been waiting for its turn, or have had nothing to run.
  const auto idle_ns = static_cast<double>(unclaimed.idle[Line::other_process]);
  proposal.claim(kNone, Line::other_process, {ActionId::own_gpu}, about(kTurnsBetweenKernels, idle_ns / 2));

  Finding& finding = proposal.finding;
  finding.summary = fmt::format("Another process held the GPU {} of the time; switching between them alone took {}.",
                                format_percent(others->share), format_percent(others->switching));
  finding.where = "context switches";
  finding.evidence = Evidence::measured;
  return proposal;
}

}  // namespace gpuwhy
