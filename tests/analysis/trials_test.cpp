// The search of `gpuwhy try`, on a made-up program whose step times and numbers are known.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/trials/search.hpp"
#include "base/error.hpp"

namespace gpuwhy {
namespace {

using enum ActionId;

RankRun rank_with(const std::vector<double>& step_ms) {
  RankRun rank{.kind = StepKind::optimizer, .steps = std::ssize(step_ms) + 5, .warm_up_steps = 4};
  for (const double ms : step_ms) rank.step_ns.push_back(ms * 1e6);
  return rank;
}

ProgramRun run_with(double step_ms, double loss = 2) {
  RankRun rank = rank_with(std::vector(20, step_ms));
  rank.warm_up_ns = 4 * step_ms * 1e6;
  rank.computed["loss"] = {Quantity::loss, 0, {loss}};
  return {.seconds = 10, .ranks = {rank}, .has_pytorch = true};
}

bool has(const RunOrder& order, ActionId id) { return std::ranges::count(order.actions, id, &Action::id) > 0; }

PlanEntry planned(ActionId id, double share) { return {{id}, {.framework = Framework::pytorch}, {share}}; }

struct MadeUpTestbed : Testbed {
  std::function<ProgramRun(const RunOrder&)> program;
  std::function<std::vector<PlanEntry>(const RunOrder&)> plan;
  std::vector<Purpose> purposes;
  double now = 0;
  std::size_t runs_before_interruption = 1000;

  RunResult run(const RunOrder& order) override {
    purposes.push_back(order.purpose);
    RunResult result{program(order)};
    if (interrupted()) return {{.ending = Ending::interrupted}};
    if (now + result.run.seconds > order.timed_by_s) {
      now = order.timed_by_s;
      return {{.ending = Ending::out_of_time}};
    }
    now += result.run.seconds;
    if (plan && order.wants_plan && order.wants_plan(result.run)) result.report.emplace().plan.entries = plan(order);
    return result;
  }
  bool can_plan() const override { return plan != nullptr; }
  double seconds() const override { return now; }
  bool interrupted() const override { return purposes.size() > runs_before_interruption; }

  Tryout only(std::vector<ActionId> actions, SearchOptions options = {}) {
    options.only = std::move(actions);
    return search(options, *this);
  }
};

std::string outcomes(const Tryout& tryout) {
  std::string text;
  for (const Trial& trial : tryout.trials) {
    text += std::string(text.empty() ? "" : ", ").append(name_of(trial.actions.back().id)).append(" ");
    text += name_of(trial.verdict);
    if (trial.cause != TrialCause::none) text.append(" ").append(name_of(trial.cause));
  }
  return text;
}

TEST(StepTime, IsTheMeanOfBurstsAndIgnoresWhatWorkersHadPrepared) {
  std::vector<double> steps(16, 1);
  for (int i = 0; i < 99; ++i) steps.push_back(i % 8 == 0 ? 73 : 1);
  RankRun rank = rank_with(steps);
  rank.workers = 8;
  rank.prefetched = 16;
  EXPECT_DOUBLE_EQ(step_time(rank)->ns, 10e6);
}

TEST(StepTime, IgnoresACheckpointAndItsErrorCoversTheTruth) {
  std::mt19937 random(7);
  int covered = 0;
  for (int round = 0; round < 200; ++round) {
    std::vector<double> steps(40);
    for (double& ms : steps) ms = std::normal_distribution(50.0, 5.0)(random);
    steps[random() % steps.size()] = 9000;
    const StepTime time = *step_time(rank_with(steps));
    EXPECT_NEAR(time.ns, 50e6, 4e6);
    covered += std::abs(time.ns / 50e6 - 1) < std::max(2 * time.error, kSmallestSaving);
  }
  EXPECT_GT(covered, 170);
}

TEST(StepTime, IsTakenLongerWhereItIsUnsteady) {
  EXPECT_GT(more_steps(rank_with({})), 0);
  EXPECT_GT(more_steps(rank_with(std::vector(10, 50.0))), 0);
  EXPECT_EQ(more_steps(rank_with(std::vector(25, 50.0))), 0);
  EXPECT_GT(more_steps(rank_with({200, 260, 300, 340, 400})), 0);
  EXPECT_EQ(more_steps(rank_with({30'000, 40'000, 50'000})), 0);
}

TEST(Agreement, AllowsTheToleranceOfTheRiskAndTheBaselinesOwnSpread) {
  const ProgramRun baseline = run_with(1, 100);
  const auto likeness = [&](double loss, double again, SideEffect risk) {
    return agreement(run_with(1, loss), baseline, std::vector{run_with(1, again)}, risk).likeness;
  };
  EXPECT_EQ(likeness(100.1, 100, SideEffect::none), Likeness::same);
  EXPECT_EQ(likeness(101.5, 100, SideEffect::none), Likeness::differs);
  EXPECT_EQ(likeness(101.5, 100, SideEffect::rounding), Likeness::differs);
  EXPECT_EQ(likeness(101.5, 100, SideEffect::precision), Likeness::same);
  EXPECT_EQ(likeness(101.5, 101, SideEffect::none), Likeness::same);
  EXPECT_EQ(likeness(300, 150, SideEffect::none), Likeness::too_noisy);
  EXPECT_EQ(likeness(NAN, 150, SideEffect::precision), Likeness::differs);
}

TEST(Agreement, ClaimsOnlyTheQuantitiesThatWereSteadyEnoughToCompare) {
  ProgramRun baseline = run_with(1), again = run_with(1);
  baseline.ranks[0].computed["gradients"] = {Quantity::gradients, 0, {1}};
  again.ranks[0].computed["gradients"] = {Quantity::gradients, 0, {3}};
  const Agreement result = agreement(again, baseline, std::vector{again}, SideEffect::none);
  EXPECT_EQ(result.likeness, Likeness::same);
  EXPECT_EQ(result.compared, std::set{Quantity::loss});
}

TEST(Agreement, SaysWhenNothingCouldBeCompared) {
  ProgramRun silent = run_with(1);
  silent.ranks[0].computed.clear();
  EXPECT_EQ(agreement(silent, silent, {}, SideEffect::none).likeness, Likeness::not_compared);
  EXPECT_EQ(agreement(run_with(1), run_with(1, NAN), {}, SideEffect::none).likeness, Likeness::not_compared);
}

TEST(Search, StacksWhatWinsAndPlansAgain) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    ProgramRun run = run_with((has(order, autocast) ? 50 : 100) * (has(order, compile) ? 0.5 : 1));
    // The compiler's cache hides its time from the next trial.
    if (!order.actions.empty() && order.actions.back().id == compile) *run.ranks[0].warm_up_ns += 30e9;
    return run;
  };
  bed.plan = [](const RunOrder& order) -> std::vector<PlanEntry> {
    if (has(order, compile)) return {planned(fused_optimizer, 0.05), planned(pad_dimension, 0.1)};
    if (has(order, autocast)) return {planned(compile, 0.45)};
    return {planned(compile, 0.6), planned(autocast, 0.55), planned(tf32, 0.4)};
  };
  const Tryout tryout = search({}, bed);
  EXPECT_EQ(outcomes(tryout), "autocast faster, compile faster, fused_optimizer no_gain");
  EXPECT_DOUBLE_EQ(tryout.speedup(), 4);
  EXPECT_EQ(tryout.trials[1].predicted_saving, 0.45);
  EXPECT_EQ(tryout.trials[1].saving, 0.5);
  EXPECT_EQ(tryout.trials[1].pays_after_steps, 1200);
  EXPECT_EQ(tryout.pays_after_steps(), 400);
  EXPECT_EQ(tryout.trials[2].compile_ns, 30e9);
  ASSERT_EQ(tryout.left_to_user().size(), 1);
  EXPECT_EQ(tryout.left_to_user()[0].action.id, pad_dimension);
  EXPECT_EQ(bed.purposes.back(), Purpose::drift);
}

TEST(Search, GoesBackWhereAnEarlierActionIsInTheCompilersWay) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    return run_with(has(order, channels_last) ? (has(order, compile) ? 63 : 70) : has(order, compile) ? 52 : 100);
  };
  bed.plan = [](const RunOrder& order) -> std::vector<PlanEntry> {
    if (has(order, compile)) return {};
    if (has(order, channels_last)) return {planned(compile, 0.3)};
    return {planned(compile, 0.5), planned(channels_last, 0.3)};
  };
  const Tryout tryout = search({}, bed);
  EXPECT_EQ(outcomes(tryout), "channels_last faster, compile faster, compile faster");
  EXPECT_EQ(tryout.trials[*tryout.best].actions, std::vector<Action>{{compile}});
  EXPECT_EQ(tryout.trials[2].without, std::vector<Action>{{channels_last}});
  EXPECT_DOUBLE_EQ(tryout.best_ns(), 52e6);
}

TEST(Search, DoublesWorkersUpToTheCores) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    const std::int64_t workers = order.actions.empty() ? 0 : std::get<Resize>(order.actions[0].parameters).to;
    ProgramRun run = run_with(240.0 / static_cast<double>(std::max<std::int64_t>(workers, 1)));
    run.ranks[0].workers = workers;
    return run;
  };
  bed.plan = [](const RunOrder&) { return std::vector{planned(loader_workers, 0.5)}; };
  const Tryout tryout = search({.cores = 12}, bed);
  EXPECT_EQ(outcomes(tryout), "loader_workers faster, loader_workers faster");
  EXPECT_EQ(tryout.trials[1].actions, (std::vector<Action>{{loader_workers, Resize{.to = 12}}}));
}

TEST(Search, KeepsNoGainWithinTheNoiseNorOneThatDoesNotComeTwice) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    if (order.purpose == Purpose::noise) return run_with(110);
    if (has(order, tf32)) return run_with(97);
    if (has(order, sdpa)) return run_with(order.purpose == Purpose::repeat ? 104 : 90);
    return run_with(has(order, kv_cache) ? 40 : 100);
  };
  EXPECT_EQ(outcomes(bed.only({tf32, sdpa, kv_cache})), "tf32 no_gain, sdpa no_gain, kv_cache faster");
}

TEST(Search, GivesUpOnlyTheGainsThatDriftExplains) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    return run_with(order.purpose == Purpose::drift ? 80 : has(order, tf32) ? 42 : has(order, sdpa) ? 50 : 100);
  };
  const Tryout tryout = bed.only({sdpa, tf32});
  EXPECT_EQ(outcomes(tryout), "sdpa faster, tf32 no_gain drift");
  EXPECT_DOUBLE_EQ(tryout.speedup(), 2);
}

TEST(Search, MeasuresWhatOtherSeedsChangeOnlyForATrialThatDrewOtherNumbers) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    if (order.actions.empty()) return run_with(100, order.purpose == Purpose::other_seeds ? 2.1 : 2);
    ProgramRun run = run_with(50, has(order, loader_workers) ? 3 : 2.15);
    run.ranks[0].random_state = has(order, sdpa) ? "" : "other";
    return run;
  };
  const Tryout tryout = bed.only({sdpa, loader_workers, compile});
  EXPECT_EQ(outcomes(tryout), "sdpa differs, loader_workers differs, compile faster");
  EXPECT_EQ(tryout.trials[2].agreement.likeness, Likeness::similar);
  EXPECT_EQ(std::ranges::count(bed.purposes, Purpose::other_seeds), 1);
}

TEST(Search, KeepsPrecisionWhenAsked) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) { return run_with(order.actions.empty() ? 100 : 50); };
  EXPECT_EQ(outcomes(bed.only({autocast, tf32, sdpa}, {.keep_precision = true})),
            "autocast skipped lowers_precision, tf32 skipped lowers_precision, sdpa faster");
}

TEST(Search, EndsWithinItsBudgetAndStillChecksForDrift) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) {
    ProgramRun run = run_with(order.actions.empty() ? 100 : 50);
    if (has(order, compile)) run.seconds = 200;
    return run;
  };
  const Tryout tryout = bed.only({sdpa, compile, tf32}, {.budget_s = 90});
  EXPECT_EQ(outcomes(tryout), "sdpa faster, compile skipped budget, tf32 skipped budget");
  EXPECT_EQ(tryout.end, SearchEnd::budget);
  EXPECT_LE(tryout.seconds, 90);
  EXPECT_EQ(tryout.drift, 0);
}

TEST(Search, GivesTheResultsSoFarWhenInterruptedAndNoneBeforeABaseline) {
  MadeUpTestbed bed;
  bed.program = [](const RunOrder& order) { return run_with(order.actions.empty() ? 100 : 50); };
  bed.runs_before_interruption = 3;
  const Tryout tryout = bed.only({sdpa, compile});
  EXPECT_EQ(outcomes(tryout), "sdpa faster, compile skipped interrupted");
  EXPECT_EQ(bed.purposes.size(), 4);
  EXPECT_THROW(bed.only({sdpa}), Error);
}

}  // namespace
}  // namespace gpuwhy
