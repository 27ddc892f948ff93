#include <gmock/gmock.h>

#include "analysis/compare/norms.hpp"
#include "analysis/compare/sharing.hpp"
#include "bench/benchmarks.hpp"
#include "bench/timing.hpp"

namespace gpuwhy {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Reading reading(std::initializer_list<std::pair<Metric, double>> values) {
  Reading result;
  for (const auto& [metric, value] : values) result[metric] = value;
  return result;
}

TEST(Timing, AnOutlierMovesNeitherMedianNorSpread) {
  const Timing timing = bench::summarize({96, 97, 98, 99, 100, 1e9, 101, 102, 103, 104, 95}, {});
  EXPECT_DOUBLE_EQ(timing.median_ns, 100);
  EXPECT_DOUBLE_EQ(timing.spread, 0.08);
  EXPECT_EQ(timing.samples, 11);
  EXPECT_FALSE(timing.state[Metric::sm_clock_mhz]);
}

TEST(Timing, KeepsEveryThrottleReasonAndAveragesOnlyWhatWasRead) {
  const Reading state = bench::summarize(
      {reading(
           {{Metric::sm_clock_mhz, 1900}, {Metric::throttle_reasons, throttle::kPowerCap}, {Metric::gpu_util, 0.2}}),
       reading({{Metric::throttle_reasons, throttle::kHardwareThermal}}),
       reading({{Metric::sm_clock_mhz, 1500}, {Metric::throttle_reasons, 0}, {Metric::gpu_util, 1}})});
  EXPECT_EQ(state[Metric::sm_clock_mhz], 1700);
  EXPECT_EQ(state[Metric::gpu_util], 1);
  EXPECT_TRUE(state.throttled_by(throttle::kPowerCap) && state.throttled_by(throttle::kThermal));
}

// One process for each step time, each making a different number of steps from a different moment.
ShareRow row_of(const std::vector<Nanoseconds>& step_ms) {
  ShareRow row{.processes = static_cast<int>(step_ms.size())};
  for (const Nanoseconds ms : step_ms) {
    const auto place = static_cast<Nanoseconds>(row.steps.size());
    std::vector<Interval>& steps = row.steps.emplace_back();
    for (Nanoseconds i = place; i < 2 * place + 3; ++i)
      steps.push_back({i * ms * kMillisecond, (i + 1) * ms * kMillisecond});
  }
  return row;
}

ShareResult result_of(const std::vector<ShareRow>& rows) {
  ShareResult result;
  result.loads.push_back({.name = "job", .rows = rows});
  return result;
}

TEST(Sharing, LossIsAgainstRunningAloneAndAgainstTheLastMeasuredRow) {
  const ShareRow failed{.processes = 3, .outcome = ShareRow::Outcome::failed};
  const auto figures = figures_of({.rows = {row_of({10}), row_of({25, 25}), failed, row_of({80, 80, 80, 80})}});
  EXPECT_FALSE(figures[0]->further_loss);
  EXPECT_DOUBLE_EQ(figures[1]->total_rate, 80);
  EXPECT_DOUBLE_EQ(figures[1]->expected_step_ns, 20e6);
  EXPECT_DOUBLE_EQ(figures[1]->overrun(), 0.25);
  EXPECT_NEAR(figures[1]->loss, 0.2, 1e-12);
  EXPECT_FALSE(figures[2]);
  EXPECT_DOUBLE_EQ(figures[3]->loss, 0.5);
  EXPECT_DOUBLE_EQ(*figures[3]->further_loss, 0.375);
}

TEST(Sharing, AStarvedProcessShowsInFairnessAndLatency) {
  const auto figures = figures_of({.rows = {row_of({10}), row_of({10, 30})}});
  EXPECT_DOUBLE_EQ(figures[0]->fairness, 1);
  EXPECT_DOUBLE_EQ(figures[1]->fairness, 0.8);
  EXPECT_DOUBLE_EQ(figures[1]->slow_step_ns, 30e6);
}

TEST(Sharing, ABusyJobIsToldToRunAlone) {
  EXPECT_THAT(recommend_sharing(result_of({row_of({9}), row_of({20, 20})})),
              HasSubstr("Run this job one copy at a time: sharing loses up to 10%"));
}

TEST(Sharing, AnIdleJobGetsTheFewestCopiesThatComeNearTheBest) {
  EXPECT_THAT(recommend_sharing(result_of({row_of({40}), row_of({40, 40}), row_of({78, 78, 78, 78})})),
              HasSubstr("Run 2 copies of this job on each GPU: together they do 2.00 times"));
}

TEST(Sharing, FewerCopiesFitThanRanOutOfMemory) {
  SharedLoad load{.rows = {row_of({10})}};
  EXPECT_FALSE(copies_that_fit(load));
  load.copy_bytes = 15e9;
  load.free_bytes = 80e9;
  EXPECT_EQ(copies_that_fit(load), 5);
  load.rows.push_back({.processes = 4, .outcome = ShareRow::Outcome::out_of_memory});
  EXPECT_EQ(copies_that_fit(load), 3);
}

PeakResult matmul_on(const char* name, int sms, double sustained_tflops, double burst_tflops,
                     const Reading& state = {}) {
  PeakResult result;
  result.gpu = {.name = name, .sms = sms};
  result.ceilings.push_back({.label = "BF16",
                             .kind = CeilingKind::tensor,
                             .precision = Precision::fp16,
                             .work = 1e12,
                             .sustained = {.median_ns = 1e9 / sustained_tflops, .state = state},
                             .burst = Timing{.median_ns = 1e9 / burst_tflops}});
  return result;
}

TEST(Norms, AHealthyCardAtItsPowerCapIsNotFlagged) {
  const Reading capped = reading({{Metric::throttle_reasons, throttle::kPowerCap}});
  EXPECT_THAT(signs_of_a_slow_card(matmul_on("NVIDIA H100 80GB HBM3", 132, 640, 790, capped)), IsEmpty());
  EXPECT_THAT(signs_of_a_slow_card(matmul_on("NVIDIA L4", 58, 52, 95, capped)), IsEmpty());
}

TEST(Norms, ASlowCardIsFlaggedWithItsLikelyCauses) {
  const Reading state = reading({{Metric::throttle_reasons, throttle::kThermal}, {Metric::power_limit_watts, 350}});
  EXPECT_THAT(signs_of_a_slow_card(matmul_on("NVIDIA H100 80GB HBM3", 132, 396, 790, state)),
              ElementsAre(HasSubstr("BF16 reaches 40%"), HasSubstr("Heat"), HasSubstr("set to 350 W")));
}

TEST(Norms, PartOfACardIsNotHeldToTheWholeCardsNorm) {
  EXPECT_THAT(signs_of_a_slow_card(matmul_on("NVIDIA H100 80GB HBM3", 16, 90, 95)), IsEmpty());
}

TEST(LayerShapes, ALayerWithLatentAttentionHoldsTheWeightsThatTheModelCounts) {
  const Transformer model{.layers = 1,
                          .hidden = 7168,
                          .heads = 128,
                          .head_dim = 192,
                          .value_dim = 128,
                          .experts = Experts{{0}, 256, 8, 2048, 2048},
                          .latent = LatentAttention{1536, 512, 64}};
  double weights = 7168.0 * 256;  // the router
  for (const Projection& projection : bench::layer_of(model).projections) {
    weights += 1.0 * projection.inputs * projection.outputs * projection.copies;
  }
  EXPECT_DOUBLE_EQ(weights, model.parameters());
}

}  // namespace
}  // namespace gpuwhy
