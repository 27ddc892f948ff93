#include "capture/run/sampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "capture/clock.hpp"
#include "record/convert.hpp"

namespace gpuwhy::run {
namespace {

constexpr Nanoseconds kIdlePause = 20 * kMillisecond;
constexpr Nanoseconds kBusyMemory = 600 * kMillisecond;  // how long a sign of work counts
constexpr int kLeastBursts = 5;  // for each GPU in a window; also a GPU's turn, since changing GPU is slow
constexpr int kMostFailures = 3;

// Sampling slows as its recent CPU time nears this allowance, which drains at a steady share of a core.
constexpr double kAllowanceNs = 6.0 * kSecond;
constexpr double kCoreShare = 0.08;

std::string sentence(const CountersUnavailable& refusal) {
  return fmt::format("{}; {}", refusal.what(), refusal.remedy());
}

// Only these stay right over long intervals.
CounterSample pace_of(const CounterSample& sample) {
  return {.start = sample.start,
          .end = sample.end,
          .sm_active = sample.sm_active,
          .dram_read_bytes = sample.dram_read_bytes,
          .dram_write_bytes = sample.dram_write_bytes};
}

}  // namespace

void Sampling::start(const std::string& cupti_path) {
  if (std::exchange(started_, true)) return;
  worker_.spawn([this, cupti_path](Workers::Link& /*link*/) {
    try {
      CounterSampler sampler(cupti_path);
      sample_until_stopped(sampler);
    } catch (const CountersUnavailable& refusal) {
      writer_.note(WarningId::missing_counters, "counters were not sampled: " + sentence(refusal));
    } catch (const std::exception& error) {
      writer_.note(WarningId::missing_counters, fmt::format("sampling counters ended early: {}", error.what()));
    }
    given_up_ = true;
  });
}

void Sampling::stop(bool had_window) {
  if (had_window && started_ && !tried_ && !given_up_) {
    writer_.note(
        WarningId::missing_counters,
        "counters were not sampled: the GPU was not busy for long enough in a window; it takes about a second");
  }
  worker_.stop(3 * kSecond);
}

void Sampling::set_window(bool open) {
  if (open && !window_open_) {
    satisfied_ = false;
    window_is_new_ = true;
  }
  window_open_ = open;
}

void Sampling::sample_until_stopped(CounterSampler& sampler) {
  for (Nanoseconds pause = 0; worker_.link().sleep(pause);) {
    if (window_open_) {
      pause = sample_window(sampler);
      continue;
    }
    if (const Nanoseconds step = step_to_time_.exchange(0); step > 0) sample_untraced(sampler, step);
    sampler.release();
    pause = kIdlePause;
  }
}

// Sampling a GPU that is not known to be ours would shut out the gpuwhy of the process that uses it.
std::vector<GpuTable::Entry> Sampling::candidates() {
  std::vector<GpuTable::Entry> gpus = gpus_.ours();
  const bool only_one = gpus.size() == 1;
  std::erase_if(gpus, [&](const GpuTable::Entry& gpu) {
    return !(gpu.used || only_one) || tallies_[gpu.number].failures >= kMostFailures ||
           steady_time() - gpu.last_busy > kBusyMemory;
  });
  return gpus;
}

// Returns how long to pause.
Nanoseconds Sampling::sample_window(CounterSampler& sampler) {
  if (window_is_new_.exchange(false)) {
    for (auto& [gpu, tally] : tallies_) tally.bursts = 0;
  }
  const std::vector<GpuTable::Entry> gpus = candidates();
  satisfied_ = std::ranges::all_of(
      gpus, [&](const GpuTable::Entry& gpu) { return tallies_[gpu.number].bursts >= kLeastBursts; });
  if (gpus.empty()) {
    if (steady_time() - last_burst_ > 2 * kSecond) sampler.release();
    return kIdlePause;
  }
  const GpuTable::Entry& gpu = gpus[bursts_++ / kLeastBursts % gpus.size()];
  ++tallies_[gpu.number].bursts;
  const Nanoseconds cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const bool sampled = record_burst(sampler, gpu, CounterSampler::kFineInterval, false);
  const Nanoseconds pause = pause_after(read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before, gpus.size());
  return sampled ? pause : std::max(pause, 200 * kMillisecond);
}

void Sampling::sample_untraced(CounterSampler& sampler, Nanoseconds step) {
  constexpr Nanoseconds kSamplesPerStep = 60;
  constexpr std::size_t kBursts = 2;
  // At 2 ms, a burst overflowed on an H200.
  const Nanoseconds interval = std::clamp(step / kSamplesPerStep, 200 * kMicrosecond, kMillisecond);
  if (step > interval * CounterSampler::kSamplesPerBurst / 2) return;
  const std::vector<GpuTable::Entry> gpus = candidates();
  for (const GpuTable::Entry& gpu : gpus) {
    for (std::size_t i = 0; i < std::max<std::size_t>(kBursts / gpus.size(), 1); ++i) {
      if (!tallies_[gpu.number].sampled || window_open_ || !worker_.link().sleep(0)) break;
      if (!record_burst(sampler, gpu, interval, true)) break;
    }
  }
}

bool Sampling::record_burst(CounterSampler& sampler, const GpuTable::Entry& gpu, Nanoseconds interval, bool untraced) {
  Tally& tally = tallies_[gpu.number];
  tried_ = true;
  CounterBurst burst;
  try {
    burst = sampler.sample(gpu.info.uuid, interval, [this](Nanoseconds time) { worker_.link().sleep(time); });
  } catch (const CountersUnavailable& refusal) {
    tally.failures += refusal.busy() ? 0 : 1;
    const bool maybe_partly = tally.sampled || refusal.busy();
    if (!untraced && (refusal.busy() || !tally.sampled || tally.failures == kMostFailures)) {
      writer_.note(WarningId::missing_counters,
                   fmt::format("counters were not sampled{}: {}", maybe_partly ? " for some or all of the run" : "",
                               sentence(refusal)));
    }
    return false;
  }
  tally.failures = 0;
  tally.sampled = true;
  if (burst.overflowed && !untraced)
    writer_.note(WarningId::missing_counters,
                 "some counter samples were lost to a full buffer, as happens on a busy host");
  if (untraced && window_open_) return false;
  if (untraced) std::transform(burst.samples.begin(), burst.samples.end(), burst.samples.begin(), pace_of);
  record::Burst saved = record::burst_of(gpu.number, burst.samples);
  saved.untraced = untraced;
  saved.dropped = burst.dropped;
  writer_.add(saved);
  return true;
}

Nanoseconds Sampling::pause_after(Nanoseconds cpu_ns, std::size_t gpus) {
  const Nanoseconds now = steady_time();
  const double drained = kCoreShare * static_cast<double>(now - std::exchange(last_burst_, now));
  // Each GPU has an allowance of its own.
  const double cost = static_cast<double>(cpu_ns) / static_cast<double>(gpus);
  recent_cpu_ns_ = std::max(recent_cpu_ns_ - drained, 0.0) + cost;
  const double spent = thrifty_ ? std::min(recent_cpu_ns_ / kAllowanceNs, 1.0) : 0;
  // Bursts at a fixed rhythm could keep meeting the same part of a step.
  const auto jitter = static_cast<Nanoseconds>(random_() % (20 * kMillisecond));
  return static_cast<Nanoseconds>(cost / kCoreShare * std::pow(spent, 3)) + jitter;
}

}  // namespace gpuwhy::run
