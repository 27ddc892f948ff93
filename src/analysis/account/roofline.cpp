#include "analysis/account/roofline.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/counters/implied_cost.hpp"

namespace gpuwhy {
namespace {

constexpr double kShortestKernelNs = 3'000;
constexpr double kLargestCacheMb = 256;
constexpr double kBoostMargin = 1.15;  // a card may clock above the figure that its datasheet assumes
constexpr double kStreamingDramShare = 0.5;

// An assumed cost that would beat a roof is wrong, unless the cache can explain it.
bool refuted(const Work& work, const Peaks& peaks) {
  const Roofs roofs = roofs_of(work, peaks);
  const double cache_bytes =
      (peaks.spec != nullptr && peaks.spec->cache_mb > 0 ? peaks.spec->cache_mb : kLargestCacheMb) * 1e6;
  // The other layers and the weights push a layer's KV cache out before its next turn.
  const double cache_margin = work.cost.bytes.value_or(0) > cache_bytes || work.cost.cache_width != 0 ? 1 : 3;
  return roofs.reference_ns > work.time_ns() || roofs.memory_ns > work.time_ns() * cache_margin;
}

// Far past what a cache, Winograd's algorithm or a wrong peak can explain, so the recorded shapes or figures are wrong.
bool is_impossible(const Work& work, const DeviceSpec* spec) {
  const double flops_per_ns = spec != nullptr ? 10e3 * std::ranges::max(spec->tflops) : 1e8;
  const double bytes_per_ns = spec != nullptr ? 30 * spec->memory_gbps : 3e5;
  const double ns = work.time_ns() + work.calls * kShortestKernelNs;
  return work.flops() > flops_per_ns * ns || work.bytes() > bytes_per_ns * ns;
}

// A convolution is left out, since what Winograd's algorithm saves counts as its work.
bool can_be_checked(const Work& work) {
  constexpr double kLeastConfidence = 0.8, kShortestCallNs = 200'000;
  const std::optional<KernelCounters>& counters = work.parts[0].counters;
  const bool is_product = work.category == Category::matmul || work.category == Category::attention;
  return is_product && work.evidence == Evidence::derived && work.flops() && work.kernel.precision && counters &&
         counters->flops && uses_tensor_cores(*counters) && counters->confidence.value_or(1) >= kLeastConfidence &&
         work.time_ns() >= kShortestCallNs * work.calls;
}

void take_cost_from_counters(Work& work) {
  const auto per_call = [&](std::optional<double> KernelCounters::*amount) -> std::optional<double> {
    if (!work.parts[0].counters || !(*work.parts[0].counters.*amount)) return std::nullopt;
    double total = 0;
    for (const Part& part : work.parts) total += part.counters ? (*part.counters.*amount).value_or(0) * part.calls : 0;
    return total / work.calls;
  };
  if (work.evidence == Evidence::derived) {
    if (!work.cost.bytes) work.cost.bytes = per_call(&KernelCounters::dram_bytes);  // NVTX labels give no element types
    return;
  }
  OpCost measured{.category = work.cost.category,
                  .flops = per_call(&KernelCounters::flops),
                  .bytes = per_call(&KernelCounters::dram_bytes)};
  if (!measured.known()) return;
  if (does_matrix_math(measured.category)) measured.shapes = work.cost.shapes;
  // A decoding kernel fills its tiles with rows that are no queries, and the counters take those for math.
  measured.cache_width = work.cost.cache_width;
  if (measured.cache_width != 0 && work.cost.known()) {
    measured.flops = work.cost.flops;
    measured.precision = work.cost.precision;
  }
  work.cost = std::move(measured);
  work.evidence = Evidence::measured;
}

Category category_of(const Work& work) {
  if (work.lane == Lane::communication) return Category::communication;
  if (work.cost.category != Category::unknown) return work.cost.category;
  const auto& counters = work.parts[0].counters;
  if (work.kernel.category != Category::unknown || !counters) return work.kernel.category;
  if (uses_tensor_cores(*counters)) return Category::matmul;
  return counters->dram_active >= kStreamingDramShare ? Category::elementwise : Category::unknown;
}

std::optional<Precision> pipe_of(const Work& work, const Peaks& peaks) {
  const auto& counters = work.parts[0].counters;
  if (work.evidence == Evidence::measured && counters->precision) return counters->precision;
  if (!does_matrix_math(work.category)) return std::nullopt;
  const std::optional<Precision> data = work.cost.precision;
  if (!data) return work.kernel.precision || !counters ? work.kernel.precision : counters->precision;
  if (data == Precision::fp64) {
    return work.kernel.tensor_cores != false && peaks.of(Precision::fp64_tensor) ? Precision::fp64_tensor : data;
  }
  if (work.kernel.tensor_cores == false) return Precision::fp32;
  if (data != Precision::fp32) return data;
  // FP32 data may still go through tensor cores as TF32. If the name does not tell, the speed may.
  if (!peaks.of(Precision::tf32)) return data;
  if (work.kernel.precision == Precision::tf32) return Precision::tf32;
  const auto fp32_peak = peaks.of(Precision::fp32);
  const bool too_fast = fp32_peak && math_ns(work.flops().value_or(0), *fp32_peak) > kBoostMargin * work.time_ns();
  return too_fast ? Precision::tf32 : Precision::fp32;
}

// The mean of a part's property over the work's own time, taking `otherwise` where it is unknown.
template <typename Property>
double mean_over_parts(const Work& work, double otherwise, Property&& property) {
  double sum = 0;
  for (const Part& part : work.parts) sum += part.own_ns * std::optional<double>(property(part)).value_or(otherwise);
  return work.own_ns() > 0 ? sum / work.own_ns() : otherwise;
}

double peak_of(std::optional<Precision> pipe, const Peaks& peaks) {
  return (pipe ? peaks.of(*pipe) : std::nullopt).value_or(*peaks.reference_tflops());
}

}  // namespace

void settle_cost(Work& work, const Peaks& peaks) {
  if (work.cost.rough && refuted(work, peaks)) work.cost = {.category = work.cost.category, .shapes = work.cost.shapes};
  work.impossible = is_impossible(work, peaks.spec);
  if (work.impossible) work.cost = {.category = work.cost.category, .shapes = work.cost.shapes};
  if (work.cost.known()) work.evidence = work.cost.rough ? Evidence::inferred : Evidence::derived;
  if (work.lane == Lane::compute) take_cost_from_counters(work);
  work.category = category_of(work);
  work.pipe = pipe_of(work, peaks);
  if (work.evidence == Evidence::none && work.category != Category::unknown) work.evidence = Evidence::inferred;
}

// Counters are means over all calls of one kernel and grid, which may have had several shapes, so sums are compared.
void check_against_counters(std::vector<Work>& works) {
  constexpr double kLeastCounted = 0.6;
  std::map<std::pair<NameId, Index>, std::vector<Work*>> kinds;
  for (Work& work : works) {
    for (const Part& part : work.parts) kinds[{part.name, part.geometry}].push_back(&work);
  }
  for (const auto& [kind, users] : kinds) {
    double implied = 0, counted = 0;
    const bool checkable = std::ranges::all_of(users, [&, &kind = kind](const Work* work) {
      if (std::pair(work->parts[0].name, work->parts[0].geometry) != kind || !can_be_checked(*work)) return false;
      implied += *work->flops();
      for (const Part& part : work->parts) counted += part.counters ? part.counters->flops.value_or(0) * part.calls : 0;
      return true;
    });
    if (!checkable || counted >= kLeastCounted * implied) continue;
    for (Work* work : users) {
      *work->cost.flops *= counted / implied;
      work->evidence = Evidence::measured;
      work->corrected = true;
    }
  }
}

Roofs roofs_of(const Work& work, const Peaks& peaks) {
  Roofs roofs;
  if (work.bytes() && peaks.memory_gbps) roofs.memory_ns = *work.bytes() / *peaks.memory_gbps;
  if (!work.flops() || !peaks.reference_tflops()) return roofs;
  roofs.math_ns = math_ns(*work.flops(), peak_of(work.pipe, peaks));
  roofs.reference_ns = reference_ns(*work.flops(), work.pipe, peaks);
  return roofs;
}

double reference_ns(double flops, std::optional<Precision> pipe, const Peaks& peaks) {
  return math_ns(flops, std::max(peak_of(pipe, peaks), *peaks.reference_tflops()));
}

std::optional<double> good_ns(const Work& work, const Peaks& peaks, Precision pipe, double byte_ratio) {
  const std::optional<double> tflops = peaks.good_tflops(pipe);
  const bool has_math = work.flops() && tflops;
  const bool has_memory = work.bytes() && peaks.good_gbps();
  if (does_matrix_math(work.category) ? !has_math : !has_memory) return std::nullopt;
  return std::max({has_math ? math_ns(*work.flops(), *tflops) : 0,
                   has_memory ? *work.bytes() * byte_ratio / *peaks.good_gbps() : 0, work.calls * kShortestKernelNs});
}

Ledger split_time(const Work& work, Nanoseconds own_ns, const Peaks& peaks) {
  Ledger ledger;
  Nanoseconds left = own_ns;
  const auto fill = [&](Line line, double ns) {
    ledger[line] = ns > 0 ? std::llround(std::min(ns, static_cast<double>(left))) : 0;
    left -= ledger[line];
  };
  const auto share_of_left = [&](double share) { return share * static_cast<double>(left); };
  fill(Line::other_process, share_of_left(mean_over_parts(work, 0, [](const Part& p) { return p.switched_out; })));

  Line rest = work.lane == Lane::communication ? Line::communication : Line::copies;
  if (work.lane == Lane::compute) rest = Line::unknown;
  if (work.lane == Lane::compute && (peaks.reference_tflops() || peaks.memory_gbps)) {
    const Roofs roofs = roofs_of(work, peaks);
    fill(Line::useful, roofs.reference_ns);
    fill(Line::slow_precision, roofs.math_ns - roofs.reference_ns);
    // Without FLOPs, the tensor cores' activity still says how long the math took.
    const double tensor_active =
        mean_over_parts(work, 0, [](const Part& p) { return p.counters ? p.counters->tensor_active : std::nullopt; }) /
        peaks.full_tensor_activity();
    const bool uncounted = does_matrix_math(work.category) && !work.flops();
    fill(Line::memory_bound, roofs.memory_ns - (uncounted ? tensor_active * work.time_ns() : roofs.math_ns));
    // Kernels that overlap fill each other's empty SMs.
    const double overlap = work.own_ns() > 0 ? work.time_ns() / work.own_ns() : 1;
    const double sm_active = mean_over_parts(work, 1, [](const Part& p) { return p.sm_active(); });
    fill(Line::empty_sms, share_of_left(1 - sm_active * overlap));
    if (peaks.clock_mhz && roofs.math_ns > 0) {
      const double rated = *peaks.clock_mhz;
      const double clock =
          mean_over_parts(work, rated, [](const Part& p) { return p.counters ? p.counters->clock_mhz : std::nullopt; });
      if (clock > 0) fill(Line::throttled, roofs.math_ns * rated / clock - roofs.binding_ns());
    }
    const bool judged = does_matrix_math(work.category) ? work.flops() && peaks.reference_tflops()
                                                        : (work.bytes() && peaks.memory_gbps) || roofs.math_ns > 0;
    if (judged) rest = Line::inefficient;
  }
  ledger[rest] += left;
  return ledger;
}

}  // namespace gpuwhy
