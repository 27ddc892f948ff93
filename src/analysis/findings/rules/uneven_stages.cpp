// One stage of a pipeline has more to do than the others, which wait for it at every microbatch.
#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::uneven_stages(const Account& account, const Unclaimed&) {
  if (!account.peers || !account.peers->pipeline) return std::nullopt;
  const Pipeline& pipeline = *account.peers->pipeline;
  Proposal proposal;
  const double ns = claim_part(account, wait_for(WaitCause::pipeline), {ActionId::balance_stages},
                               pipeline.uneven * account.length_ns(), proposal);
  proposal.finding.summary = fmt::format(
      "The pipeline's stages are uneven: {} works {} longer than the mean, which costs {}.",
      account.peers->busiest_stage, format_percent(pipeline.busiest_over_mean - 1), time_per_step(account, ns));
  proposal.finding.where = account.peers->busiest_stage;
  return proposal;
}

}  // namespace gpuwhy
