#include "analysis/trials/search.hpp"

#include "analysis/trials/agenda.hpp"
#include "analysis/trials/refusal.hpp"
#include "analysis/trials/switches.hpp"
#include "base/error.hpp"
#include "base/statistics.hpp"

namespace gpuwhy {
namespace {

// A trial hangs once it takes this many times as long as the longest run so far, and this much more.
constexpr double kHangFactor = 3, kHangMarginS = 20, kLongestCompileS = 300;
constexpr double kLongestTraceS = 90;
constexpr double kShortestCompileNs = 1e9;

Measured measure(const ProgramRun& run) {
  Measured measured{*step_time(run)};
  for (const RankRun& rank : run.ranks) {
    measured.peak_bytes = std::max(measured.peak_bytes, rank.peak_bytes);
    if (!rank.warm_up_ns) continue;
    const double beyond = *rank.warm_up_ns - static_cast<double>(rank.warm_up_steps) * measured.step.ns;
    measured.warm_up_ns = std::max(measured.warm_up_ns.value_or(0), beyond);
  }
  return measured;
}

bool is_timed(const ProgramRun& run) {
  return (run.ending == Ending::stopped || run.ending == Ending::exited) && step_time(run);
}

bool any_compiles(const std::vector<Action>& actions) { return std::ranges::any_of(actions, compiles, &Action::id); }

SideEffect gravest_risk(const std::vector<Action>& actions) {
  SideEffect gravest = SideEffect::none;
  for (const Action& action : actions) {
    const SideEffect risk = row_of(action.id).side_effect;
    gravest = std::max(gravest, risk > SideEffect::precision ? SideEffect::rounding : risk);
  }
  return gravest;
}

class Search {
 public:
  Search(const SearchOptions& options, Testbed& testbed) : options_(options), testbed_(testbed), agenda_(options) {}

  Tryout run() {
    measure_baseline();
    while (const std::optional<Prospect> prospect = agenda_.take(standing_)) {
      RunResult last;
      const Trial& trial = result_.trials.emplace_back(attempt(*prospect, last));
      testbed_.judged(trial);
      if (trial.verdict == TrialVerdict::faster) keep(trial, std::move(last));
      if (trial.verdict > TrialVerdict::no_gain) agenda_.rule_out(prospect->action.id);
    }
    check_drift();
    result_.chosen_by_user = options_.only.has_value();
    if (testbed_.interrupted()) result_.end = SearchEnd::interrupted;
    result_.seconds = testbed_.seconds();
    return std::move(result_);
  }

 private:
  // The end of the budget is held back for the last baseline.
  double deadline() const { return options_.budget_s - 1.2 * usual_s_; }

  bool has_time(double seconds) {
    if (testbed_.seconds() + seconds > deadline()) result_.end = SearchEnd::budget;
    return !testbed_.interrupted() && testbed_.seconds() + seconds <= deadline();
  }

  RunResult start(Purpose purpose, const std::vector<Action>& actions,
                  std::function<bool(const ProgramRun&)> wants_plan = nullptr) {
    const double end = purpose == Purpose::drift || purpose == Purpose::noise ? options_.budget_s : deadline();
    const double patience = kHangFactor * longest_s_ + kHangMarginS + (any_compiles(actions) ? kLongestCompileS : 0);
    const double timed_by = baselines_.empty() ? end : std::min(end, testbed_.seconds() + patience);
    RunResult result = testbed_.run(
        {purpose, actions, calls_are_steps_, timed_by, std::min(end, timed_by + kLongestTraceS),
         purpose == Purpose::plan ? std::optional(standing_.measured.step.ns) : std::nullopt, std::move(wants_plan)});
    if (is_timed(result.run)) longest_s_ = std::max(longest_s_, result.run.seconds);
    if (testbed_.seconds() >= end) result_.end = SearchEnd::budget;
    return result;
  }

  // A program that ends soon after it is timed is traced in a run of its own.
  void replan(std::optional<Report> report) {
    if (!report && testbed_.can_plan() && has_time(usual_s_)) {
      report = start(Purpose::plan, standing_.kept).report;
    }
    result_.sick_card = result_.sick_card || (report && report->ran_on_sick_card());
    // The agent is in PyTorch, even where the trace does not show it.
    for (PlanEntry& entry : report ? std::span(report->plan.entries) : std::span<PlanEntry>()) {
      if (entry.program.framework == Framework::none) entry.program.framework = Framework::pytorch;
    }
    agenda_.replan(report, standing_);
    result_.report = std::move(report);
  }

  void add_baseline(ProgramRun run) {
    result_.baseline_runs_ns.push_back(step_time(run)->ns);
    usual_s_ = baselines_.empty() ? run.seconds : std::min(usual_s_, run.seconds);
    baselines_.push_back(std::move(run));
    result_.baseline.step.ns = quantile(result_.baseline_runs_ns, 0.5);
  }

  void measure_baseline() {
    ProgramRun first = start(Purpose::baseline, {}).run;
    if (first.idle_optimizer && first.ending == Ending::exited) {
      calls_are_steps_ = true;
      first = start(Purpose::baseline, {}).run;
    }
    require_baseline(first);
    result_.device = first.device;
    result_.step_kind = first.ranks[0].kind;
    result_.step_site = first.ranks[0].site;
    result_.ranks = first.ranks.size();
    result_.baseline = measure(first);
    add_baseline(std::move(first));
    standing_ = {{}, baselines_[0], result_.baseline};
    if (!has_time(0)) return;

    RunResult second = start(Purpose::noise, {}, [](const ProgramRun&) { return true; });
    if (!is_timed(second.run) && !has_time(0)) return;
    if (second.run.ending == Ending::out_of_time) {
      throw Error("the program hung in its second run as it is", "check that it can run twice in a row");
    }
    require_baseline(second.run);
    // The first run also filled caches.
    const Measured again = measure(second.run);
    result_.baseline.warm_up_ns = std::min(result_.baseline.warm_up_ns, again.warm_up_ns);
    result_.baseline.step.error = std::max(result_.baseline.step.error, again.step.error);
    add_baseline(std::move(second.run));
    between_runs_ = std::abs(std::log(result_.baseline_runs_ns[0] / again.step.ns));
    standing_ = {{}, baselines_[1], result_.baseline};
    replan(std::move(second.report));
  }

  // Fills in all that one run shows of the speed.
  void judge_speed(Trial& trial, const ProgramRun& run) const {
    const auto conclude = [&](TrialVerdict verdict, TrialCause cause, std::string detail = {}) {
      trial = {trial.actions, trial.predicted_saving, trial.without, verdict, cause, std::move(detail)};
    };
    using enum TrialVerdict;
    if (run.ending == Ending::interrupted) return conclude(skipped, TrialCause::interrupted);
    if (run.ending == Ending::crashed) return conclude(failed, TrialCause::crashed, run.error);
    if (run.ending == Ending::out_of_memory) return conclude(failed, TrialCause::out_of_memory, run.error);
    if (run.ending == Ending::out_of_time) {
      return testbed_.seconds() >= deadline() ? conclude(skipped, TrialCause::budget)
                                              : conclude(failed, TrialCause::hung);
    }
    if (!step_time(run)) return conclude(failed, TrialCause::too_few_steps);
    if (const auto why = run.unchanged.find(std::string(name_of(trial.actions.back().id)));
        why != run.unchanged.end()) {
      return conclude(skipped, TrialCause::nothing_to_change, why->second);
    }
    if (run.ranks.size() != result_.ranks || run.ranks[0].kind != result_.step_kind) {
      return conclude(failed, TrialCause::other_steps);
    }
    const Measured measured = measure(run);
    if (!trial.measured || measured.step.ns > trial.measured->step.ns) {
      trial.measured = Measured{measured.step, measured.peak_bytes, trial.measured.value_or(measured).warm_up_ns};
    }
    const StepTime &before = standing_.measured.step, &after = trial.measured->step;
    trial.saving = 1 - after.ns / before.ns;
    const double noise = std::max(between_runs_, 2 * std::hypot(before.error, after.error));
    trial.noise = std::max(kSmallestSaving, 1 - std::exp(-noise));
    trial.verdict = trial.saving > trial.noise ? faster : no_gain;
    trial.edits = run.edits;
    trial.steps_by_rank.clear();
    for (const RankRun& rank : run.ranks) trial.steps_by_rank.push_back(rank.steps);
  }

  // Compiled dropout and a loader's workers draw other random numbers, so what those alone change is measured too.
  Agreement judge_numbers(const Trial& trial, const ProgramRun& run) {
    std::vector<ProgramRun> others(baselines_.begin() + 1, baselines_.end());
    Agreement strict = agreement(run, baselines_[0], others, gravest_risk(trial.actions));
    if (strict.likeness != Likeness::differs || !drew_other_numbers(run, baselines_[0])) return strict;
    if (!reseeded_ && has_time(usual_s_)) reseeded_ = start(Purpose::other_seeds, {}).run;
    if (!reseeded_) return strict;
    others.push_back(*reseeded_);
    Agreement lenient = agreement(run, baselines_[0], others, gravest_risk(trial.actions));
    if (lenient.likeness == Likeness::same) lenient.likeness = Likeness::similar;
    return lenient;
  }

  // Later trials find what earlier ones compiled in a cache, which a first run would not.
  void note_compile_time(Trial& trial) const {
    const std::optional<double> earlier = result_.compile_ns();
    const std::optional<double> own = trial.measured->warm_up_ns, usual = result_.baseline.warm_up_ns;
    if (!any_compiles(trial.actions) || !own || !usual) return;
    trial.compile_ns = std::max({*own - *usual, earlier.value_or(0), 0.0});
    if (trial.verdict == TrialVerdict::faster && *trial.compile_ns - earlier.value_or(0) >= kShortestCompileNs) {
      trial.pays_after_steps =
          steps_to_pay(*trial.compile_ns - earlier.value_or(0), standing_.measured.step.ns - trial.measured->step.ns);
    }
  }

  Trial attempt(const Prospect& prospect, RunResult& result) {
    Trial trial{prospect.after, prospect.predicted_saving};
    for (const Action& kept : standing_.kept) {
      if (kept.id != prospect.action.id && std::ranges::count(prospect.after, kept) == 0) trial.without.push_back(kept);
    }
    std::erase_if(trial.actions, [&](const Action& kept) { return kept.id == prospect.action.id; });
    trial.actions.push_back(prospect.action);
    if (options_.keep_precision && row_of(prospect.action.id).side_effect == SideEffect::precision) {
      trial.cause = TrialCause::lowers_precision;
      return trial;
    }
    if (baselines_.size() < 2 || !has_time(usual_s_)) {
      trial.cause = testbed_.interrupted() ? TrialCause::interrupted : TrialCause::budget;
      return trial;
    }
    result = start(Purpose::trial, trial.actions, [&](const ProgramRun& run) {
      Trial so_far = trial;
      judge_speed(so_far, run);
      return so_far.verdict == TrialVerdict::faster;
    });
    judge_speed(trial, result.run);
    if (!trial.measured) return trial;
    trial.agreement = judge_numbers(trial, result.run);
    if (trial.agreement.likeness == Likeness::differs) trial.verdict = TrialVerdict::differs;
    // A narrow win must come twice, and the slower run counts.
    const bool is_narrow = 1 - *trial.saving > std::pow(1 - *trial.noise, 2);
    if (trial.verdict == TrialVerdict::faster && is_narrow && has_time(usual_s_)) {
      const ProgramRun again = start(Purpose::repeat, trial.actions).run;
      if (again.ending != Ending::interrupted && testbed_.seconds() < deadline()) judge_speed(trial, again);
    }
    if (trial.measured) note_compile_time(trial);
    return trial;
  }

  void keep(const Trial& trial, RunResult result) {
    standing_ = {trial.actions, std::move(result.run), *trial.measured};
    result_.best = result_.trials.size() - 1;
    replan(std::move(result.report));
  }

  // If the program itself has become faster, so has every trial. The last ones kept may owe their gain to that.
  void check_drift() {
    const auto is_measured = [](const Trial& trial) { return trial.measured.has_value(); };
    if (testbed_.interrupted() || std::ranges::none_of(result_.trials, is_measured)) return;
    ProgramRun last = start(Purpose::drift, {}).run;
    if (!is_timed(last)) return;
    const double before = result_.baseline.step.ns;
    result_.drift = step_time(last)->ns / before - 1;
    add_baseline(std::move(last));
    for (Trial& trial : result_.trials) {
      if (trial.saving) trial.saving = 1 - trial.measured->step.ns / result_.baseline.step.ns;
      if (trial.verdict == TrialVerdict::faster) break;  // the later ones stand on this
    }
    double ratio = 1;  // of the step with the last ones to the step without them
    for (std::size_t i = result_.trials.size(); i-- > 0;) {
      Trial& trial = result_.trials[i];
      if (trial.verdict != TrialVerdict::faster) continue;
      result_.best = i;
      ratio *= 1 - *trial.saving;
      if (ratio < 1 + std::min(*result_.drift, 0.0)) return;
      trial.verdict = TrialVerdict::no_gain;
      trial.cause = TrialCause::drift;
      trial.pays_after_steps.reset();
      result_.report.reset();
    }
    result_.best.reset();
  }

  const SearchOptions& options_;
  Testbed& testbed_;
  Agenda agenda_;
  Tryout result_;
  std::vector<ProgramRun> baselines_;
  std::optional<ProgramRun> reseeded_;
  Standing standing_;
  bool calls_are_steps_ = false;
  double between_runs_ = 0;  // the logarithm of the first two baselines' ratio
  double usual_s_ = 0;       // that a baseline takes
  double longest_s_ = 0;
};

}  // namespace

Tryout search(const SearchOptions& options, Testbed& testbed) { return Search(options, testbed).run(); }

}  // namespace gpuwhy
