// The result of `gpuwhy try`.
#pragma once

#include "analysis/report.hpp"
#include "analysis/trials/agreement.hpp"
#include "analysis/trials/pace.hpp"

namespace gpuwhy {

GPUWHY_NAMED_ENUM(TrialVerdict, faster, no_gain, differs, failed, skipped);
// What led to a verdict, where the figures do not show it.
GPUWHY_NAMED_ENUM(TrialCause, none, nothing_to_change, lowers_precision, budget, interrupted, crashed, out_of_memory,
                  hung, too_few_steps, other_steps, drift);
GPUWHY_NAMED_ENUM(SearchEnd, done, budget, interrupted);

struct Measured {
  StepTime step;
  std::optional<double> peak_bytes;
  std::optional<double> warm_up_ns;  // what the first steps took beyond the later ones
};

struct Trial {
  std::vector<Action> actions;  // those kept before it, and then the new one
  std::optional<double> predicted_saving;
  std::vector<Action> without;  // kept before it, but left out here
  TrialVerdict verdict = TrialVerdict::skipped;
  TrialCause cause = TrialCause::none;
  std::string detail;  // the agent's or the program's own words
  std::optional<Measured> measured;
  std::optional<double> saving;  // of the step before the new action
  std::optional<double> noise;   // what that had to exceed
  std::optional<double> compile_ns;
  std::optional<std::int64_t> pays_after_steps;
  Agreement agreement;
  std::vector<std::int64_t> steps_by_rank;
  std::vector<SourceEdit> edits;
};

struct Tryout {
  std::string device;
  StepKind step_kind = StepKind::other;
  Site step_site;
  std::size_t ranks = 0;
  Measured baseline;
  std::vector<double> baseline_runs_ns;
  std::optional<double> drift;  // of the last baseline from the first two
  std::vector<Trial> trials;
  std::optional<std::size_t> best;  // the last trial that was kept

  bool chosen_by_user = false;   // the actions were
  std::optional<Report> report;  // on the program with what was kept
  bool sick_card = false;
  SearchEnd end = SearchEnd::done;
  double seconds = 0;

  double best_ns() const { return best ? trials[*best].measured->step.ns : baseline.step.ns; }
  double speedup() const { return baseline.step.ns / best_ns(); }
  // Of all that was kept.
  std::optional<double> compile_ns() const;
  std::optional<std::int64_t> pays_after_steps() const;
  std::vector<PlanEntry> left_to_user() const;
};

// Nothing if it never does.
std::optional<std::int64_t> steps_to_pay(std::optional<double> cost_ns, double saved_ns);

}  // namespace gpuwhy
