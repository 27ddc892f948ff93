// Even the busiest stage of a pipeline waits while it fills and drains.
#include <algorithm>

#include "analysis/findings/signs/collectives.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::pipeline_bubble(const Account& account, const Unclaimed&) {
  constexpr int kMicrobatchesPerStage = 4;  // at which the bubble is under a fifth
  if (!account.peers || !account.peers->pipeline) return std::nullopt;
  const Pipeline& pipeline = *account.peers->pipeline;
  const double bubble_ns =
      std::min(pipeline.bubble * account.length_ns(), account.traffic.wait_ns(WaitCause::pipeline));

  // The same batch in k times as many microbatches fills the pipeline in a k-th of the time.
  Action more{ActionId::more_microbatches};
  int times = 2;
  std::string shape;
  if (const std::optional<Schedule>& now = pipeline.schedule) {
    while (times * now->microbatches < kMicrobatchesPerStage * now->stages) times *= 2;
    more.parameters = Resize{now->microbatches, std::int64_t{times} * now->microbatches};
    shape = fmt::format(" of {} stages and {} microbatch{}", now->stages, now->microbatches,
                        now->microbatches == 1 ? "" : "es");
  }
  Proposal proposal;
  const Action interleave{ActionId::interleave_stages};
  const CallPart stalls = wait_for(WaitCause::pipeline);
  claim_part(account, stalls, more, bubble_ns - bubble_ns / times, proposal);
  claim_part(account, stalls, interleave, bubble_ns / times, proposal);
  proposal.finding.advise(more);
  proposal.finding.advise(interleave);
  proposal.finding.summary =
      fmt::format("The pipeline{} has a bubble of {}: every stage waits {} while it fills and drains.", shape,
                  format_percent(bubble_ns / account.length_ns()), time_per_step(account, bubble_ns));
  proposal.finding.caveat = "Smaller microbatches may run their kernels less efficiently.";
  return proposal;
}

}  // namespace gpuwhy
