// The ledger and the findings where there are counters but no shapes, and where a trace brings the shapes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/analyze.hpp"
#include "import/import.hpp"
#include "recorded.hpp"
#include "simulated_gpu.hpp"
#include "support/paths.hpp"

namespace gpuwhy::test {
namespace {

using testing::IsSupersetOf;

constexpr double kGpt2FlopsPerStep = 16.0 * 1024 * (6 * (12.0 * 12 * 768 * 768 + 50257.0 * 768) + 12 * 12 * 768 * 1024);

Report report_of(const Recording& recording) { return analyze({&recording, 1}, {}); }

double share_of(const Ledger& ledger, Line line) { return 1.0 * ledger[line] / ledger.total(); }

std::vector<std::string> first_three(const Report& report) {
  std::vector<std::string> ids;
  for (const Finding& finding : report.findings) {
    if (ids.size() < 3) ids.emplace_back(name_of(finding.cause));
  }
  return ids;
}

TEST(CounterReport, AnotherProcessGetsItsLineAndTheFirstFinding) {
  SimulatedGpu gpu;
  share_gpu(gpu, 2, 710'000);
  const Report report = report_of(gpu.recording());
  EXPECT_NEAR(share_of(*report.gpus[0].ledger, Line::other_process), 0.51, 0.02);
  ASSERT_EQ(first_three(report), std::vector<std::string>{"time_slicing"});
  EXPECT_NEAR(report.findings[0].saving.share, 0.51, 0.03);
}

TEST(CounterReport, ALowClockIsThrottlingRatherThanInefficiency) {
  SimulatedGpu gpu;
  gpu.run("nvjet_tst", 10 * kMillisecond, {.tensor = 1});
  for (CounterSample& sample : gpu.gpu().counters) sample.clock_mhz = 0.75F * 1830;
  const Ledger ledger = *report_of(gpu.recording()).gpus[0].ledger;
  EXPECT_NEAR(share_of(ledger, Line::useful), 0.75, 0.01);
  EXPECT_NEAR(share_of(ledger, Line::throttled), 0.25, 0.01);
}

// BF16 matmuls of 8192, back to back at the power cap: the best that this H100 can do.
TEST(Recorded, AHealthyJobGetsNoFinding) {
  const Report report = report_of(load_recorded(source_path("tests/data/h100_healthy")));
  EXPECT_GT(share_of(*report.gpus[0].ledger, Line::useful), 0.6);
  EXPECT_THAT(first_three(report), testing::IsEmpty());
}

TEST(Recorded, Gpt2GetsItsFindingsAndFlopsWithoutShapes) {
  SKIP_WITHOUT_SHARED();
  const Report report = report_of(load_recorded(shared_path("recorded/h100_gpt2_naive")));
  const GpuReport& gpu = report.gpus[0];
  EXPECT_THAT(first_three(report), IsSupersetOf({"unfused_attention", "misaligned_shapes"}));
  EXPECT_LE(share_of(*gpu.ledger, Line::unknown), 0.05);
  EXPECT_NEAR(gpu.per_step(*gpu.work.flops) / kGpt2FlopsPerStep, 1, 0.05);
}

TEST(Recorded, TheSpinningThreadIsUnderOnePercentUseful) {
  SKIP_WITHOUT_SHARED();
  const std::vector<KernelRow> rows = report_of(load_recorded(shared_path("recorded/h100_known"))).gpus[0].kernels;
  const auto spin = std::find_if(rows.begin(), rows.end(), [](auto& row) { return row.short_name == "spin_kernel"; });
  ASSERT_NE(spin, rows.end());
  EXPECT_LT(share_of(spin->ledger, Line::useful), 0.01);
  EXPECT_GT(share_of(spin->ledger, Line::empty_sms), 0.98);
}

TEST(Recorded, ATraceKeepsItsShapesAndTakesTheRecordingsCounters) {
  SKIP_WITHOUT_SHARED();
  std::vector<Recording> inputs = import_paths({source_path("examples/gpt2_naive.json.gz")}, {});
  inputs.push_back(load_recorded(shared_path("recorded/h100_gpt2_naive")));
  // The trace is of an H200, which runs the same kernels.
  const Report report = analyze(inputs, {.peaks = {.gpu = "h200-sxm"}});
  ASSERT_EQ(report.gpus.size(), 1U);
  for (const KernelRow& row : std::span(report.gpus[0].kernels).first(10)) {
    EXPECT_TRUE(row.counters && !row.shapes.empty()) << row.short_name;
  }
}

}  // namespace
}  // namespace gpuwhy::test
