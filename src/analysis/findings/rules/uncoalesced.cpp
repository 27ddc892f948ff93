// Memory moves in sectors of 32 bytes, so lanes that touch addresses far apart fetch far more than they use.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/kernel_counters.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostUse = 0.55;

}  // namespace

std::optional<Proposal> rules::uncoalesced(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const KernelCounters* counters = reliable_counters(work);
    // A gather or a scatter goes where its indices say.
    if (counters == nullptr || work.kernel.category == Category::indexing) continue;
    if (!counters->sector_use || *counters->sector_use > kMostUse) continue;
    // Its instructions still have to run, and the bytes that its shapes call for still have to move.
    const double left = unclaimed.left_ns(i);
    const Roofs roofs = roofs_of(work, account.peaks);
    const double floor = work.evidence == Evidence::derived ? roofs.binding_ns() : roofs.math_ns;
    const double kept = std::max(*counters->sector_use, instruction_load(*counters).value_or(0));
    proposal.shorten(i, Line::inefficient, {ActionId::coalesce}, left, std::max(left * kept, floor));
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main().work];
  const KernelCounters& counters = *main.parts[0].counters;
  const bool sampled = counters.confidence.has_value();
  Finding& finding = proposal.finding;
  finding.summary =
      fmt::format("{} strides through memory for {}, using {}{} of the bytes that it touches.", label_of(account, main),
                  time_per_step(account, main.own_ns()), sampled ? "about " : "", format_percent(counters.sector_use));
  if (sampled) finding.caveat = "The share assumes values of 4 bytes.";
  finding.evidence = Evidence::measured;
  return proposal;
}

}  // namespace gpuwhy
