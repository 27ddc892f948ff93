// A prefill is large matmuls and little else, so it gets faster only if they do.
#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/prefill.hpp"
#include "analysis/findings/signs/program_signs.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::prefill_bound(const Account& account, const Unclaimed& unclaimed) {
  const std::vector<Index> matmuls = prefill_matmuls(account);
  if (matmuls.empty()) return std::nullopt;
  const bool narrows = account.peaks.of(Precision::fp8) && !is_quantized(account);
  const double best = best_roof_share(account, matmuls);
  Proposal proposal;
  double math_ns = 0, time_ns = 0, uneven_ns = 0;
  for (const Index i : matmuls) {
    const Work& work = account.works()[i];
    const double roof_ns = roofs_of(work, account.peaks).math_ns, left_ns = unclaimed.left_ns(i);
    math_ns += roof_ns;
    time_ns += work.time_ns();
    const double over_best_ns = std::max(left_ns - roof_ns / best, 0.0);
    uneven_ns += over_best_ns;
    // Math that runs in FP8 is as useful as before, so only the time beyond it is there to claim.
    if (narrows) proposal.claim(i, Line::inefficient, {ActionId::quantize_weights}, guessed(left_ns, kFp8Speedup));
    if (!narrows) proposal.claim(i, Line::inefficient, {ActionId::tune_matmuls}, {over_best_ns, 0, over_best_ns});
  }
  Finding& finding = proposal.finding;
  finding.summary = fmt::format("The matmuls that read prompts take {}, at {} of their peak.",
                                time_per_step(account, time_ns), format_percent(math_ns / time_ns));
  finding.advise({narrows ? ActionId::quantize_weights : ActionId::tune_matmuls});
  if (narrows && uneven_ns >= kSmallestSaving * account.length_ns()) finding.or_else({ActionId::tune_matmuls});
  return proposal;
}

}  // namespace gpuwhy
