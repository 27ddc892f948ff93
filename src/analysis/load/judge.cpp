#include "analysis/load/judge.hpp"

#include <algorithm>
#include <array>

#include "analysis/load/saturation.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// Large matmuls hold an H100 at its power cap at 64-77% of the top clock, and that is healthy.
constexpr double kThrottledClock = 0.55;
// Shares of the time with work.
constexpr double kFullUnit = 0.5;
constexpr double kWorkingUnit = 0.25;
// A tuned transformer alternates between matmuls and memory-bound kernels, so neither unit alone is full.
constexpr double kFullTogether = 0.65;
constexpr double kFullMemoryController = 0.8;

struct Words {
  std::string_view id;
  std::string_view name;
  std::string_view advice;
};

constexpr std::array<Words, kVerdictCount> kWords{{
    {"idle", "idle", ""},
    {"falsely_busy", "falsely busy", "Look for a stuck collective or tiny grids."},
    {"starved", "starved", "Check the data loader; use larger batches or CUDA graphs."},
    {"memory_bound", "memory-bound", "Fuse kernels, batch more, or use fewer bits."},
    {"no_tensor_cores", "no tensor cores", "Try BF16 autocast or TF32."},
    {"inefficient", "inefficient", "gpuwhy run names the kernels."},
    {"throttled", "throttled", "Check cooling, power supply and limits."},
    {"shared", "shared", "Time slicing costs about a tenth."},
    {"healthy", "healthy", ""},
    {"unknown", "unknown", ""},
}};

const Words& words_of(Verdict verdict) { return kWords[static_cast<std::size_t>(verdict)]; }

Judgement because(Verdict verdict, std::string reason, Evidence evidence = Evidence::measured) {
  return {verdict, evidence, std::move(reason), words_of(verdict).advice};
}

std::optional<std::string> why_throttled(const Reading& reading) {
  if (reading.throttled_by(throttle::kThermal)) return "heat is holding the clock down";
  if (reading.throttled_by(throttle::kFaults)) return "the board is holding the clock down to protect itself";
  const std::optional<double>& clock = reading[Metric::sm_clock_mhz];
  const std::optional<double>& top = reading[Metric::max_sm_clock_mhz];
  if (!clock || !top || *clock >= kThrottledClock * *top) return std::nullopt;
  if (!reading.throttled_by(throttle::kPowerCap | throttle::kClocksSetting)) return std::nullopt;
  return fmt::format("{} holds the clock at {} of its top",
                     reading.throttled_by(throttle::kPowerCap) ? "the power cap" : "a setting",
                     format_percent(*clock / *top));
}

std::optional<Judgement> judge_falsely_busy(const Reading& reading, double busy, std::optional<double> estimate) {
  if (const std::optional<double>& sm = reading[Metric::sm_active]) {
    if (*sm >= kFalselyBusyBelow * busy) return std::nullopt;
    return because(Verdict::falsely_busy, fmt::format("kernels run, but on {} of the SMs", format_percent(*sm / busy)));
  }
  const std::optional<double> unit =
      std::max({reading[Metric::tensor_active], reading[Metric::dram_active], reading[Metric::memory_util]});
  if (!estimate || *estimate >= kFalselyBusyBelow * busy || unit >= kWorkingUnit * busy) return std::nullopt;
  return because(Verdict::falsely_busy, "kernels run, but power and heat are near idle", Evidence::inferred);
}

Judgement judge_by_counters(const Reading& reading, double busy, const DeviceSpec* spec) {
  const double tensor = *reading[Metric::tensor_active] / busy;
  const double dram = *reading[Metric::dram_active] / busy;
  const std::optional<double> pipe =
      std::max({reading[Metric::fp64_active], reading[Metric::fp32_active], reading[Metric::fp16_active]});
  const std::string units =
      fmt::format("tensor cores are at {} and DRAM at {}", format_percent(tensor * busy), format_percent(dram * busy));
  if (tensor >= kFullUnit || (tensor >= kWorkingUnit && tensor + dram >= kFullTogether && 2 * tensor >= dram)) {
    return because(Verdict::healthy, units);
  }
  if (tensor < kUnusedTensor && pipe >= std::max(kWorkingUnit, dram) * busy) {
    return because(has_tensor_cores(spec) ? Verdict::no_tensor_cores : Verdict::healthy,
                   fmt::format("the ordinary cores do the math, at {}", format_percent(pipe)));
  }
  if (dram >= kFullUnit || (dram > tensor && tensor + dram >= kFullTogether))
    return because(Verdict::memory_bound, units);
  if (tensor < kUnusedTensor && !pipe && has_tensor_cores(spec)) {
    return because(Verdict::no_tensor_cores, units, Evidence::inferred);
  }
  return because(Verdict::inefficient, units);
}

Judgement judge_by_power(const Reading& reading, double busy, std::optional<double> estimate) {
  if (reading[Metric::memory_util] >= kFullMemoryController * busy) {
    return because(
        Verdict::memory_bound,
        fmt::format("the memory controller is busy {} of the time", format_percent(reading[Metric::memory_util])),
        Evidence::inferred);
  }
  if (!estimate) return because(Verdict::unknown, "it is busy, but nothing says with what", Evidence::none);
  return because(*estimate >= kHealthySaturation * busy ? Verdict::healthy : Verdict::inefficient,
                 fmt::format("power and heat suggest {} of a full load", format_percent(estimate)), Evidence::inferred);
}

// The SMs of Volta, Turing, the P100 and the A100 have 64 FP32 cores, and the others 128.
double fp32_flops_per_clock(const DeviceSpec& spec) {
  const bool narrow = spec.compute == 60 || spec.compute / 10 == 7 || spec.compute == 80;
  return 2.0 * spec.sms * (narrow ? 64 : 128);
}

}  // namespace

std::string_view id_of(Verdict verdict) { return words_of(verdict).id; }
std::string_view name_of(Verdict verdict) { return words_of(verdict).name; }

bool has_tensor_cores(const DeviceSpec* spec) { return spec == nullptr || spec->peak_tflops(Precision::fp16); }

// The engine counter covers the same interval as the other counters, while GPU-Util lags.
std::optional<double> busy_share(const Reading& reading) {
  const std::optional<double>& engine = reading[Metric::engine_active];
  const std::optional<double>& sm = reading[Metric::sm_active];
  if (engine > 0.0 && engine >= sm) return engine;
  return std::max(utilization_of(reading), sm);
}

Judgement judge(const Reading& reading, int working_processes, const DeviceSpec* spec) {
  const std::optional<double> busy = busy_share(reading);
  if (!busy && reading[Metric::processes] == 0.0) return because(Verdict::idle, "no process is using it");
  if (!busy) return because(Verdict::unknown, "its utilization is not reported", Evidence::none);
  if (*busy < kIdleBelow) return because(Verdict::idle, "no kernels are running");
  if (std::optional<std::string> reason = why_throttled(reading))
    return because(Verdict::throttled, std::move(*reason));
  if (working_processes > 1) {
    return because(Verdict::shared, fmt::format("{} processes take turns on it", working_processes));
  }
  if (*busy < kStarvedBelow) {
    return because(Verdict::starved, fmt::format("it waits for work {} of the time", format_percent(1 - *busy)));
  }
  const std::optional<double> estimate = saturation_of(reading, limits_for(reading, spec)).estimate;
  if (std::optional<Judgement> judgement = judge_falsely_busy(reading, *busy, estimate)) return std::move(*judgement);
  if (reading[Metric::tensor_active] && reading[Metric::dram_active]) return judge_by_counters(reading, *busy, spec);
  return judge_by_power(reading, *busy, estimate);
}

std::optional<TflopsRange> estimate_tflops(const Reading& reading, const DeviceSpec* spec) {
  // TF32 and Turing-era kernels do half as much per active cycle, as does FP32 math that is not multiply-add.
  constexpr double kSlowestMix = 0.5;
  constexpr double kClockOverstated = 1.13;  // the most that NVML was seen to add under a power cap
  constexpr double kClockDip = 1.2;          // under that cap it swings, and one reading can be far below the mean
  constexpr double kCounterError = 1.03;
  const std::optional<double>& tensor = reading[Metric::tensor_active];
  const std::optional<double>& clock_mhz = reading[Metric::sm_clock_mhz];
  if (spec == nullptr || spec->vendor != Vendor::nvidia || !tensor || !clock_mhz) return std::nullopt;
  const double tensor_tflops = *tensor * spec->peak_tflops(Precision::fp16).value_or(0) * *clock_mhz / spec->clock_mhz;
  const double fp32_tflops = reading[Metric::fp32_active].value_or(0) * fp32_flops_per_clock(*spec) * *clock_mhz / 1e6;
  // Without the FP32 counter, idle tensor cores do not mean that no math is done.
  if (!reading[Metric::fp32_active] && *tensor < kUnusedTensor) return std::nullopt;
  const double fp64_tflops = reading[Metric::fp64_active].value_or(0) * spec->peak_tflops(Precision::fp64).value_or(0) *
                             *clock_mhz / spec->clock_mhz;
  const double tflops = tensor_tflops + fp32_tflops + fp64_tflops;
  return TflopsRange{tflops * kSlowestMix / kClockOverstated,
                     tflops * kCounterError * (reading.throttled_by(throttle::kPowerCap) ? kClockDip : 1)};
}

}  // namespace gpuwhy
