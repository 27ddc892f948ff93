#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "analysis/fleet/queries.hpp"
#include "analysis/load/gpu_tracker.hpp"
#include "base/error.hpp"
#include "capture/cluster/kubelet/pod_resources.hpp"

namespace gpuwhy {
namespace {

constexpr double kLongestGap = 4;

int below(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }
std::optional<double> any_share() { return below(5) == 0 ? std::nullopt : std::optional(below(5) / 4.0); }

Reading any_reading() {
  Reading reading;
  for (const Metric metric : kHistoryMetrics) reading[metric] = any_share();
  reading[Metric::power_watts] = below(700);
  if (below(3) == 0) reading[Metric::energy_joules] = below(5000);
  return reading;
}

GpuSample any_sample() {
  GpuSample sample{.reading = any_reading(), .seconds = 1.0 * below(6), .lost = below(10) == 0};
  for (int i = below(3); i > 0; --i)
    sample.mig.push_back({std::to_string(i), "", i, (1 + below(7)) / 7.0, any_reading()});
  const auto any_part = [&] { return sample.mig.empty() ? "" : std::to_string(below(3)); };
  sample.processes.emplace();
  for (int i = below(4); i > 0; --i) {
    sample.processes->push_back({.utilization = any_share(), .mig_uuid = any_part(), .pod = std::to_string(below(3))});
  }
  for (int i = below(4); i > 0; --i) sample.pods->push_back({"", std::to_string(below(3)), "", any_part()});
  if (below(8) == 0) sample.pods.reset();
  return sample;
}

double charged_seconds(const Totals& totals) {
  double sum = totals.unallocated_seconds;
  for (const auto& [owner, account] : totals.accounts) {
    sum = std::accumulate(account.seconds.begin(), account.seconds.end(), sum);
  }
  return sum;
}

RC_GTEST_PROP(GpuTracker, ChargesEverySecondOnceAndNeverLosesEnergy, ()) {
  GpuTracker tracker({}, kLongestGap);
  double watched = 0;
  double joules = 0;
  for (int i = 0; i < 12; ++i) {
    const GpuSample sample = any_sample();
    if (!sample.lost && sample.seconds <= kLongestGap) watched += sample.seconds;
    tracker.add(sample, 0);
    const Totals totals = tracker.status(false).totals;
    RC_ASSERT(totals.seconds == watched);
    RC_ASSERT(std::abs(charged_seconds(totals) - watched) < 1e-9);
    RC_ASSERT(totals.energy_joules >= joules);
    joules = totals.energy_joules;
  }
}

TEST(GpuTracker, CorrectsEnergyByTheMeterButNotAcrossItsReset) {
  GpuTracker tracker({}, kLongestGap);
  const auto joules_after = [&](double meter) {
    GpuSample sample{.seconds = 1};
    sample.reading[Metric::power_watts] = 100;
    sample.reading[Metric::energy_joules] = meter;
    tracker.add(sample, 0);
    return tracker.status(false).totals.energy_joules;
  };
  EXPECT_EQ(joules_after(9000), 100);
  EXPECT_EQ(joules_after(9110), 210);
  EXPECT_EQ(joules_after(5), 310);
}

TEST(GpuTracker, StaysBoundedWhenEverySampleBringsANewOwner) {
  GpuTracker tracker({}, kLongestGap);
  for (int i = 0; i < 400; ++i) tracker.add({.seconds = 1, .pods = {{PodGrant{"ml", std::to_string(i)}}}}, 0);
  const Totals totals = tracker.status(false).totals;
  EXPECT_EQ(totals.accounts.size(), 256U);
  EXPECT_TRUE(totals.accounts.contains({"ml", "399", ""}));
}

RC_GTEST_PROP(FleetSlices, TileTheWindowInWholeSteps, ()) {
  const FleetSlice window = fleet_window(2'000'000'000, (1 + below(3000)) * *rc::gen::element(1, 60, 900));
  std::int64_t end = window.end;
  for (const FleetSlice& slice : slices_of(window, *rc::gen::element(0, 8, 1000, 100'000))) {
    RC_ASSERT(slice.end == end);
    RC_ASSERT(slice.length > 0 && slice.length % slice.step == 0);
    end -= slice.length;
  }
  RC_ASSERT(end == window.end - window.length);
}

RC_GTEST_PROP(PodResources, ADamagedAnswerIsRefusedOrGivesNoMoreThanItHeld, ()) {
  std::string message = "\x0a\x1c\x0a\x01p\x1a\x17\x12\x15\x0a\x0envidia.com/gpu\x12\x03GPU";
  RC_ASSERT(parse_pod_resources(message).at(0).device_id == "GPU");
  message[below(static_cast<int>(message.size()))] = static_cast<char>(below(256));
  message.resize(message.size() - below(2));
  try {
    RC_ASSERT(parse_pod_resources(message).size() <= 1U);
  } catch (const Error& error) {
    RC_ASSERT(error.code() == Exit::unavailable);
  }
}

}  // namespace
}  // namespace gpuwhy
