// Attribution on samples and kernels that were recorded on an H100 and an H200.
#include "recorded.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "agreement.hpp"
#include "analysis/counters/attribution.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "import/import.hpp"
#include "support/paths.hpp"

namespace gpuwhy::test {
namespace {

constexpr double kClaimedPoints = 1.6;  // by the README

// A phase of the known workloads: one operation, called again and again.
struct Phase {
  std::string name;
  Interval time;
  double flops = 0;  // per call
  double bytes = 0;
};

std::vector<Phase> known_phases() {
  const std::string text = read_file(shared_path("recorded/h100_known/phases.jsonl"));
  std::vector<Phase> phases;
  for (const std::string_view line : split(trim(text), '\n')) {
    const auto field = [&](const std::string& key) {
      return std::string(line.substr(line.find(key + "\": ") + key.size() + 3));
    };
    const double calls = std::stod(field("calls"));
    phases.push_back({field("phase").substr(1, field("phase").find('"', 1) - 1),
                      {std::stoll(field("from_ns")), std::stoll(field("to_ns"))},
                      std::stod(field("flops")) / calls,
                      std::stod(field("bytes")) / calls});
  }
  return phases;
}

// The sums over one call of the phase's operation, which launches its rarest kernel once.
KernelCounters work_per_call(const Gpu& gpu, const Attribution& attribution, Interval time) {
  std::map<KernelKind, double> calls;
  for (const GpuEvent& event : gpu.events) {
    if (event.start >= time.start && event.end <= time.end) ++calls[{event.name, event.geometry}];
  }
  double operations = 1e9;
  for (const auto& entry : calls) operations = std::min(operations, entry.second);
  KernelCounters work{.flops = 0, .dram_bytes = 0};
  for (const auto& [kind, count] : calls) {
    const KernelCounters& counters = attribution.kinds.at(kind).counters;
    *work.flops += counters.flops.value_or(0) * std::round(count / operations);
    *work.dram_bytes += counters.dram_bytes.value() * std::round(count / operations);
  }
  return work;
}

void expect_agreement(const Recording& recording, const std::string& ncu_csv) {
  const Agreement agreement = compare_with_ncu(recording, recording.gpus[0], ncu_csv);
  std::printf("matched %.1f%% of kernel time; points of error: SM %.2f, tensor %.2f, DRAM %.2f\n",
              100 * agreement.matched, agreement.error.sm, agreement.error.tensor, agreement.error.dram);
  EXPECT_GE(agreement.matched, 0.995);
  EXPECT_LE(agreement.error.sm, kClaimedPoints);
  EXPECT_LE(agreement.error.tensor, kClaimedPoints);
  EXPECT_LE(agreement.error.dram, kClaimedPoints);
}

TEST(Recorded, NaiveGpt2IsWithinTheClaimedErrorOfNsightCompute) {
  SKIP_WITHOUT_SHARED();
  expect_agreement(load_recorded(shared_path("recorded/h100_gpt2_naive")),
                   shared_path("recorded/h100_gpt2_naive/ncu_raw.csv.gz"));
}

TEST(Recorded, FusedGpt2IsWithinTheClaimedErrorOfNsightCompute) {
  const std::string stem = source_path("tests/data/counters/h200_gpt2_fused");
  expect_agreement(import_paths({stem + ".gpuwhy"}, {}).front(), stem + "_ncu.csv.gz");
}

TEST(Recorded, KnownWorkloadsGetTheirFlopsAndBytes) {
  SKIP_WITHOUT_SHARED();
  const Recording recording = load_recorded(shared_path("recorded/h100_known"));
  const Gpu& gpu = recording.gpus[0];
  const Attribution attribution = attribute_counters(recording, gpu, peaks_for(gpu.device, {}));
  EXPECT_EQ(attribution.others.value().share, 0);
  const std::vector<Phase> phases = known_phases();
  ASSERT_EQ(phases.size(), 12U);
  for (const Phase& phase : phases) {
    SCOPED_TRACE(phase.name);
    const KernelCounters work = work_per_call(gpu, attribution, phase.time);
    if (phase.flops == 0) {
      EXPECT_EQ(work.flops, 0);
    }
    if (phase.flops == 0 && phase.bytes == 0) continue;
    const double ratio = phase.flops > 0 ? *work.flops / phase.flops : *work.dram_bytes / phase.bytes;
    std::printf("%-24s %+.1f%%\n", phase.name.c_str(), 100 * (ratio - 1));
    EXPECT_NEAR(ratio, 1, phase.name.starts_with("fp32") ? 0.07 : 0.02);
  }
}

}  // namespace
}  // namespace gpuwhy::test
