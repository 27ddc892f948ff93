#include <algorithm>

#include "analysis/compare/diff.hpp"

namespace gpuwhy {

// Two runs do not say which change was made, and one change may end the need for others. So those that are no longer
// offered are taken together: they save at least what the best of them does, and at most their sum or the whole plan.
PlanOutcome plan_outcome(const Report& before, const Report& after) {
  PlanOutcome outcome;
  if (after.plan.too_short) return outcome;
  for (const PlanEntry& entry : before.plan.entries) {
    if (entry.saving.basis != SavingBasis::window && entry.saving.basis != SavingBasis::kernel_time) continue;
    const auto again =
        std::ranges::find(after.plan.entries, entry.action.id, [](const PlanEntry& e) { return e.action.id; });
    const bool gone = again == after.plan.entries.end();
    outcome.changes.push_back({entry, gone ? std::nullopt : std::optional(again->saving)});
    if (!gone) continue;
    if (!outcome.predicted) outcome.predicted = Saving{.basis = entry.saving.basis};
    Saving& predicted = *outcome.predicted;
    predicted.share = std::max(predicted.share, entry.saving.share);
    predicted.low = std::max(predicted.low, entry.saving.low);
    predicted.high = std::min(predicted.high + entry.saving.high, before.plan.total.value_or(entry.saving).high);
  }
  return outcome;
}

}  // namespace gpuwhy
