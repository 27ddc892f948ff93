#include "analysis/load/judge.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace gpuwhy {
namespace {

constexpr double kFullUnit = 0.5;
constexpr double kWorkingUnit = 0.25;
// A tuned transformer alternates between matmuls and memory-bound kernels, so neither unit alone is full.
constexpr double kFullTogether = 0.65;
// Streaming at 90% of an H100's bandwidth reads 0.66 on the power scale, so only less than this shows empty SMs.
constexpr double kLeastFullPower = 0.65;

using Ruling = std::pair<Condition, Evidence>;

Hindrance hindrance_of(const Reading& reading, const Judgement& seen) {
  if (!(seen.busy >= kIdleBelow)) return Hindrance::none;
  if (reading.throttled_by(throttle::kThermal)) return Hindrance::heat;
  if (reading.throttled_by(throttle::kFaults)) return Hindrance::protection;
  if (seen.clock && *seen.clock < kThrottledClock) {
    if (reading.throttled_by(throttle::kPowerCap)) return Hindrance::power_cap;
    if (reading.throttled_by(throttle::kClocksSetting)) return Hindrance::clock_setting;
  }
  return seen.working_processes > 1 ? Hindrance::sharing : Hindrance::none;
}

// The unit that bounds the work, if the counters show one.
std::optional<Condition> full_unit(const Judgement& seen, double kernels, bool sms_empty) {
  const double tensor = seen.tensor.value_or(0) / seen.full_tensor / kernels;
  const double dram = seen.dram.value_or(0) / kernels;
  const double pipe = seen.pipe.value_or(0) / kernels;
  const bool together = tensor + dram >= kFullTogether;
  if (tensor >= kFullUnit || (together && tensor >= kWorkingUnit && 2 * tensor >= dram)) return Condition::math_bound;
  if (pipe >= std::max(tensor < kUnusedTensor && !sms_empty ? kWorkingUnit : kFullUnit, dram)) {
    const bool unused = seen.has_tensor_cores && seen.tensor && tensor < kUnusedTensor;
    return unused ? Condition::no_tensor_cores : Condition::math_bound;
  }
  if (dram >= kFullUnit || (together && dram > tensor)) return Condition::memory_bound;
  return std::nullopt;
}

// Of a GPU on which kernels run nearly all the time. Heat alone may clear it but never accuses it, since a cool card
// may just be well cooled.
Ruling rule_on_work(const Reading& reading, const Judgement& seen, double kernels, bool powered) {
  using enum Condition;
  const bool counted = reading[Metric::sm_active].has_value();
  const bool full = seen.fill >= kFullShare * kernels;
  if (const auto bound = full_unit(seen, kernels, counted && !full)) return {*bound, Evidence::measured};
  if (!seen.dram && seen.memory_controller >= kFullShare * kernels) return {memory_bound, Evidence::inferred};
  if (counted && !full) return {unsaturated, Evidence::measured};

  const bool no_tensor = seen.tensor && *seen.tensor < kUnusedTensor * kernels;
  const bool all_pipes = reading[Metric::fp16_active] && reading[Metric::fp32_active] && reading[Metric::fp64_active];
  if (seen.tensor && seen.dram && all_pipes) return {inefficient, Evidence::measured};
  // A job that uses the tensor cores does its heavy math there, and not on a pipe that has no counter.
  if (seen.tensor && seen.dram && !no_tensor) return {inefficient, Evidence::inferred};
  if (!counted && powered && seen.fill < kLeastFullPower * kernels) return {unsaturated, Evidence::inferred};
  if (no_tensor && seen.has_tensor_cores) return {tensor_idle, Evidence::inferred};
  if (full) return {saturated, counted ? Evidence::measured : Evidence::inferred};
  return {unmeasured, Evidence::none};
}

Ruling rule_on(const Reading& reading, const Judgement& seen, const Saturation& saturation) {
  using enum Condition;
  if (video_share(reading) >= kFullShare) return {video, Evidence::measured};
  if (!seen.busy) {
    if (reading[Metric::processes] == 0.0) return {idle, Evidence::measured};
    const bool full = is_reliable(saturation) && saturation.value >= kFullShare;
    return full ? Ruling(saturated, saturation.evidence) : Ruling(unreported, Evidence::none);
  }
  if (*seen.busy < kIdleBelow) return {idle, Evidence::measured};
  const double kernels = kernel_share(reading).value_or(0);
  if (kernels >= kFalselyBusyFrom) {
    const double least = kFalselyBusyBelow * kernels;
    if (reading[Metric::sm_active] && seen.fill < least) return {falsely_busy, Evidence::measured};
    const bool quiet = std::max({seen.fill, seen.tensor, seen.dram, seen.memory_controller}) < least;
    if (saturation.power && quiet) return {falsely_busy, Evidence::inferred};
  }
  if (kernels < kFullShare) return {starved, Evidence::measured};
  return rule_on_work(reading, seen, kernels, saturation.power.has_value());
}

}  // namespace

// The engine counter covers the same interval as the other counters, while GPU-Util lags.
std::optional<double> kernel_share(const Reading& reading) {
  const std::optional<double>& engine = reading[Metric::engine_active];
  const std::optional<double>& sm = reading[Metric::sm_active];
  if (engine > 0.0 && engine >= sm) return engine;
  if (const std::optional<double> utilization = utilization_of(reading)) return std::max(utilization, sm);
  // Anywhere between, SM activity may be of small kernels or of gaps.
  return sm == 0.0 || sm >= kFullShare ? sm : std::nullopt;
}

Judgement judge(const Reading& reading, const Saturation& saturation, const std::optional<SmRates>& rates,
                int working_processes) {
  Judgement seen{
      .fill = reading[Metric::sm_active] ? reading[Metric::sm_active] : saturation.estimate,
      .tensor = reading[Metric::tensor_active],
      .pipe = std::max({reading[Metric::fp64_active], reading[Metric::fp32_active], reading[Metric::fp16_active]}),
      .dram = reading[Metric::dram_active],
      .memory_controller = reading[Metric::memory_util],
      .working_processes = working_processes,
      .has_tensor_cores = !rates || rates->has_tensor_cores(),
      .full_tensor = rates ? rates->full_tensor_activity() : 1};
  if (const std::optional<double> kernels = kernel_share(reading)) seen.busy = std::max(kernels, video_share(reading));
  if (!seen.busy) seen.fill = saturation.value;
  if (reading[Metric::sm_clock_mhz] && reading[Metric::max_sm_clock_mhz] > 0.0) {
    seen.clock = *reading[Metric::sm_clock_mhz] / *reading[Metric::max_sm_clock_mhz];
  }
  std::tie(seen.condition, seen.evidence) = rule_on(reading, seen, saturation);
  seen.hindrance = hindrance_of(reading, seen);
  if (seen.hindrance != Hindrance::none) seen.evidence = Evidence::measured;
  return seen;
}

}  // namespace gpuwhy
