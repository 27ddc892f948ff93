#include "analysis/trials/tryout.hpp"

#include <cmath>

namespace gpuwhy {

std::optional<std::int64_t> steps_to_pay(std::optional<double> cost_ns, double saved_ns) {
  if (!cost_ns || saved_ns <= 0) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(*cost_ns / saved_ns));
}

std::optional<double> Tryout::compile_ns() const { return best ? trials[*best].compile_ns : std::nullopt; }

std::optional<std::int64_t> Tryout::pays_after_steps() const {
  return steps_to_pay(compile_ns(), baseline.step.ns - best_ns());
}

std::vector<PlanEntry> Tryout::left_to_user() const {
  std::vector<PlanEntry> left;
  if (!report) return left;
  for (const PlanEntry& entry : report->plan.entries) {
    // The agent may have found that the program has no such switch.
    const auto had_no_switch = [&](const Trial& trial) {
      return trial.actions.back().id == entry.action.id && trial.cause == TrialCause::nothing_to_change;
    };
    if (!is_automatic(entry.action, entry.program) || std::ranges::any_of(trials, had_no_switch)) left.push_back(entry);
  }
  return left;
}

}  // namespace gpuwhy
