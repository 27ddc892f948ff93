// Attribution on a simulated GPU, where the truth is known.
#include "analysis/counters/attribution.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "simulated_gpu.hpp"

namespace gpuwhy::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

TEST(Attribution, SeparatesKernelsThatAreShorterThanASample) {
  SimulatedGpu gpu;
  for (int step = 0; step < 300; ++step) {
    gpu.run("nvjet_tst", 17'300, {.sm = 0.9F, .tensor = 0.8F, .gbps = 500});
    gpu.idle(1'500);
    gpu.run("elementwise", 11'900, {.sm = 0.5F, .gbps = 3000});
    gpu.idle(1'400);
  }
  gpu.attribute();
  EXPECT_NEAR(*gpu.kind("nvjet_tst").counters.tensor_active, 0.8, 0.01);
  EXPECT_NEAR(*gpu.kind("nvjet_tst").counters.flops / (0.8 * 989.4e3 * 17'300), 1, 0.01);
  EXPECT_NEAR(*gpu.kind("elementwise").counters.sm_active, 0.5, 0.01);
  EXPECT_NEAR(*gpu.kind("elementwise").counters.dram_bytes / (3000.0 * 11'900), 1, 0.01);
  EXPECT_EQ(gpu.kind("elementwise").counters.flops, std::nullopt);
  EXPECT_EQ(gpu.kind("elementwise").counters.active_lanes, std::nullopt);
  EXPECT_GT(gpu.kind("elementwise").counters.confidence, 0.5);
}

TEST(Attribution, RecoversThousandsOfKinds) {
  std::mt19937 random(1);
  std::vector<std::pair<Nanoseconds, float>> kinds(2000);
  for (auto& [length, sm] : kinds)
    std::tie(length, sm) = std::pair(30'000 + random() % 60'000, random() % 100 / 100.0F);
  SimulatedGpu gpu;
  for (int step = 0; step < 4; ++step) {
    for (std::size_t i = 0; i < kinds.size(); ++i)
      gpu.run("k" + std::to_string(i), kinds[i].first, {.sm = kinds[i].second});
  }
  gpu.attribute();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    ASSERT_NEAR(*gpu.kind("k" + std::to_string(i)).counters.sm_active, kinds[i].second, 0.05) << i;
  }
}

TEST(Attribution, KernelsThatOnlyRunTogetherGetNoConfidence) {
  SimulatedGpu gpu;
  for (int step = 0; step < 20; ++step) {
    gpu.run_beside("a", 400'000, {.sm = 0.1F});
    gpu.run("b", 400'000, {.sm = 0.7F});
  }
  EXPECT_THAT(gpu.attribute().warnings.texts(), Contains(HasSubstr("to tell apart")));
  EXPECT_NEAR(*gpu.kind("a").counters.sm_active + *gpu.kind("b").counters.sm_active, 0.8, 0.01);
  EXPECT_NEAR(*gpu.kind("a").counters.clock_mhz, 1830, 1);
  EXPECT_LT(gpu.kind("a").counters.confidence, 0.01);
}

TEST(Attribution, WorkMissingFromTheTraceIsNotCreditedToItsNeighbours) {
  SimulatedGpu gpu;
  for (int step = 0; step < 100; ++step) {
    gpu.run("spin", 33'000, {.sm = 0.01F});
    gpu.work(210'000, {.gbps = 3000});
  }
  EXPECT_THAT(gpu.attribute().warnings.texts(), Contains(HasSubstr("not in the trace")));
  EXPECT_NEAR(*gpu.kind("spin").counters.dram_active, 0, 0.01);
}

TEST(Attribution, IgnoresSamplesFromWhenTheTracerWasOff) {
  SimulatedGpu gpu;
  gpu.run("spin", kMillisecond, {.sm = 0.01F});
  gpu.work(8 * kMillisecond, {});
  gpu.run("spin", kMillisecond, {.sm = 0.01F});
  gpu.gpu().traced = {{0, kMillisecond}, {9 * kMillisecond, 10 * kMillisecond}};
  const Attribution& result = gpu.attribute();
  EXPECT_EQ(result.sampled_ns, 2 * kMillisecond);
  EXPECT_NEAR(*result.sm_active, 0.01, 1e-6);
}

TEST(Attribution, AKernelThatNoSampleSawStaysUnknown) {
  SimulatedGpu gpu;
  gpu.run("seen", kMillisecond, {});
  gpu.trace("unseen", {2 * kMillisecond, 3 * kMillisecond});
  const Attribution& result = gpu.attribute();
  EXPECT_EQ(result.kinds.size(), 1U);
  EXPECT_THAT(result.warnings.texts(),
              Contains(HasSubstr("50% of kernel time is in kernels that no counter sample saw")));
}

TEST(Attribution, WorkPerCallHoldsWhenTheSampledCallsWereSlowerOrOfOneSize) {
  SimulatedGpu gpu;
  for (int call = 0; call < 10; ++call) gpu.run("copy", 1'200'000, {.gbps = 1000});
  for (Nanoseconds at = 20 * kMillisecond; at < 120 * kMillisecond; at += 10 * kMillisecond) {
    gpu.trace("copy", {at, at + kMillisecond});
    gpu.trace("copy", {at + kMillisecond, at + 7 * kMillisecond});
  }
  gpu.attribute();
  EXPECT_NEAR(*gpu.kind("copy").counters.dram_bytes / ((1.2e9 + 1.2e9 + 6e9) / 3), 1, 0.01);
}

TEST(Attribution, TheFmaPipeCountsAsMathOnlyInKernelsThatDoMath) {
  SimulatedGpu gpu;
  for (const char* name : {"CatArrayBatchedCopy", "ampere_sgemm_128x64_nn", "nbody"})
    gpu.run(name, kMillisecond, {.fma = 0.6F});
  gpu.attribute();
  EXPECT_EQ(gpu.kind("CatArrayBatchedCopy").counters.flops, std::nullopt);
  EXPECT_NEAR(*gpu.kind("ampere_sgemm_128x64_nn").counters.flops / (0.6 * 1830e3 * 132 * 256), 1, 0.001);
  EXPECT_EQ(gpu.kind("nbody").counters.precision, Precision::fp32);
}

TEST(Attribution, TheFp64PipeCountsInAnyKernel) {
  SimulatedGpu gpu;
  gpu.run("elementwise_kernel", kMillisecond, {.fp64 = 0.5F});
  gpu.attribute();
  EXPECT_NEAR(*gpu.kind("elementwise_kernel").counters.flops / (0.5 * 1830e3 * 132 * 128), 1, 0.001);
  EXPECT_EQ(gpu.kind("elementwise_kernel").counters.precision, Precision::fp64);
}

TEST(Attribution, OnlyManyRequestsOfOneSectorShowAStride) {
  SimulatedGpu gpu;
  // For each warp: a load of 32 sectors, one by one, and a store of four at once.
  gpu.run("columns", kMillisecond, {.instructions = 20, .requests = 33, .sectors = 36});
  gpu.run("rows", kMillisecond, {.instructions = 40, .requests = 24, .sectors = 96});
  gpu.run("bytes", kMillisecond, {.instructions = 400, .requests = 33, .sectors = 33});
  gpu.attribute();
  EXPECT_NEAR(*gpu.kind("columns").counters.sector_use, 8.0 / 36, 0.01);
  EXPECT_EQ(gpu.kind("rows").counters.sector_use, std::nullopt);
  EXPECT_EQ(gpu.kind("bytes").counters.sector_use, std::nullopt);
}

TEST(Attribution, SaysWhenItAssumesAPrecision) {
  SimulatedGpu gpu;
  gpu.run("my_kernel", kMillisecond, {.tensor = 0.5F});
  EXPECT_THAT(gpu.attribute().warnings.texts(), Contains(HasSubstr("assume 16 bits")));
  EXPECT_TRUE(gpu.kind("my_kernel").counters.precision_assumed);
}

TEST(Attribution, AnotherProcessIsNotMistakenForTheKernelThatItInterrupts) {
  for (const auto& [processes, kernel_ns] : {std::pair(2, 710'000), {4, 710'000}, {2, 5'310'000}, {3, 3'310'000}}) {
    SCOPED_TRACE(testing::Message() << processes << " processes, kernels of " << kernel_ns << " ns");
    SimulatedGpu gpu;
    share_gpu(gpu, processes, kernel_ns);
    EXPECT_NEAR(gpu.attribute().others->share, 1 - 2 / (2.05 * processes), 0.02);
    EXPECT_NEAR(*gpu.kind("nvjet_tst").counters.dram_active, 0, 0.01);
    EXPECT_NEAR(*gpu.kind("nvjet_tst").counters.flops / (0.9 * 989.4e3 * kernel_ns), 1, 0.02);
  }
}

}  // namespace
}  // namespace gpuwhy::test
