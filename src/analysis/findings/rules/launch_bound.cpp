// The host cannot issue kernels as fast as the GPU finishes them.
#include <algorithm>

#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/uncaptured.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// The gaps are its scheduler's, or those of steps that run without a graph. Only a decode step is sure to fit in one.
Action for_engine(const Account& account) {
  Nanoseconds scheduling = 0, decoding = 0, reading = 0;
  const Timeline& timeline = account.timeline;
  for (const Gap& gap : account.sweep.gaps) {
    if (gap.line() != Line::launch_gaps || gap.next == kNone || timeline[gap.next].in_graph) {
      scheduling += gap.line() == Line::launch_gaps ? gap.time.length() : 0;
      continue;
    }
    const Iteration* step = iteration_at(account.window.iterations, gap.time.start);
    const bool inside = step != nullptr && gap.time.start >= step->issued.start && gap.time.start < step->issued.end;
    (!inside ? scheduling : step->batch.phase == Phase::decode ? decoding : reading) += gap.time.length();
  }
  const std::optional<Resize> sizes = uncaptured_batches(account);
  if (!sizes) scheduling += decoding;
  if (sizes && decoding > std::max(scheduling, reading)) return {ActionId::cuda_graphs, *sizes};
  return {reading > scheduling ? ActionId::batch_requests : ActionId::prepare_ahead};
}

}  // namespace

std::optional<Proposal> rules::launch_bound(const Account& account, const Unclaimed& unclaimed) {
  Nanoseconds between_launches = 0;
  for (const Gap& gap : account.sweep.gaps) between_launches += gap.line() == Line::launch_gaps ? gap.time.length() : 0;
  for (const Pause& pause : account.pauses) {
    const Gap& gap = account.sweep.gaps[pause.gap];
    if (gap.line() == Line::launch_gaps && is_absence(account, pause)) between_launches -= gap.time.length();
  }
  const double ns = std::min(avoidable_gaps_ns(account, unclaimed), static_cast<double>(between_launches));
  double launches = 0;
  double graphed = 0;
  double kernel_ns = 0;
  for (Index i = 0; i < account.timeline.size(); ++i) {
    if (account.work_table.work_of[i] == kNone) continue;
    ++launches;
    kernel_ns += account.sweep.own_ns[i];
    if (account.timeline.from_graph(account.timeline[i])) ++graphed;
  }
  if (ns <= 0 || launches == 0) return std::nullopt;

  Proposal proposal;
  Finding& finding = proposal.finding;
  finding.maybe_profiler =
      uncorrected(account) && 2 * static_cast<double>(account.ledger[Line::launch_gaps]) < account.length_ns();
  if (finding.maybe_profiler) finding.caveat = kProfilerCaveat;
  Action action{2 * graphed > launches ? ActionId::prepare_ahead : ActionId::cuda_graphs};
  if (account.window.is_served()) action = for_engine(account);
  Gain gain = about(uncorrected(account) ? kTracedLaunches : spread_of(action), ns);
  if (finding.maybe_profiler) gain.low_ns = 0;
  proposal.claim(kNone, Line::launch_gaps, action, gain);
  finding.advise(action);

  if (action.id == ActionId::prepare_ahead) {
    finding.summary = fmt::format("The GPU idles {} between {} while the host prepares the next one.",
                                  time_per_step(account, ns), 2 * graphed > launches ? "CUDA graphs" : "steps");
    return proposal;
  }
  finding.summary = fmt::format("The host cannot keep up with {}, averaging {}, so the GPU idles {}.",
                                count_per_step(account, launches, "kernel"), format_duration(kernel_ns / launches),
                                format_percent(ns / account.length_ns()) + " of the time");
  finding.or_else({ActionId::larger_batch});
  return proposal;
}

}  // namespace gpuwhy
