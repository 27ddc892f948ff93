#include "analysis/counters/implied_cost.hpp"

#include <algorithm>
#include <array>

#include "analysis/kernels/kernel_class.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastTensorActivity = 0.02;
// Address arithmetic shares the FMA pipe. In a kernel of unknown purpose, only activity this high is taken for math.
constexpr double kLeastUnnamedMath = 0.30;
constexpr double kLeastSoleMath = 0.10;
constexpr double kLeastFp64Activity = 0.05;
constexpr double kShareWorthAWarning = 0.02;

bool on_tensor_cores(const KernelClass& kernel, const KernelCounters& counters) {
  if (!counters.tensor_active) return false;
  if (kernel.tensor_cores) return *kernel.tensor_cores;
  // Compilers name a fused kernel after any of its operators, so a name alone does not rule out a matmul inside.
  const bool ruled_out = streams_memory(kernel.category) && *counters.tensor_active < 0.2;
  return uses_tensor_cores(counters) && !ruled_out;
}

// Nothing but FP64 math uses this pipe, so it counts in any kernel.
bool on_fp64_pipe(const KernelCounters& counters) { return counters.fp64_active.value_or(0) >= kLeastFp64Activity; }

bool on_fma_pipe(const KernelClass& kernel, const KernelCounters& counters) {
  if (!counters.fma_active || kernel.precision == Precision::fp64) return false;
  // Where tensor activity was not counted, a matmul with an idle FMA pipe does its math elsewhere.
  if (kernel.tensor_cores == true || (!counters.tensor_active && *counters.fma_active < kLeastSoleMath)) return false;
  return does_matrix_math(kernel.category) ||
         (kernel.category == Category::unknown && *counters.fma_active >= kLeastUnnamedMath);
}

// The precision in which the job's named tensor kernels spend the most time.
Precision usual_precision(std::span<const MeasuredKind> kinds, const std::vector<KernelClass>& classes) {
  std::array<double, kPrecisionCount> time{};
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (classes[i].tensor_cores == true && classes[i].precision) {
      time[static_cast<std::size_t>(*classes[i].precision)] += kinds[i].total_ns;
    }
  }
  // A job that quantizes its linear layers keeps attention, which is what usually goes unnamed, in 16 bits.
  const auto spent = [&](Precision precision) { return time[static_cast<std::size_t>(precision)]; };
  return spent(Precision::tf32) > spent(Precision::fp16) ? Precision::tf32 : Precision::fp16;
}

// Returns whether it took FLOPs from the tensor counter.
bool derive_flops(const MeasuredKind& kind, const KernelClass& kernel, Precision usual, const Peaks& peaks) {
  KernelCounters& counters = *kind.counters;
  if (counters.flops || !peaks.rates || !peaks.sms || !counters.clock_mhz || !kind.call_ns) return false;
  const SmRates& rates = *peaks.rates;

  const bool tensor = on_tensor_cores(kernel, counters);
  const bool fp64 = !tensor && on_fp64_pipe(counters);
  if (!tensor && !fp64 && !on_fma_pipe(kernel, counters)) return false;
  // AMD's profilers can count matrix FLOPs by precision, so there a missing count is asked for instead of guessed.
  if (tensor && !kernel.precision && peaks.spec != nullptr && peaks.spec->vendor == Vendor::amd) return false;
  const Precision precision = tensor ? kernel.precision.value_or(usual) : fp64 ? Precision::fp64 : Precision::fp32;
  const auto per_cycle = rates.per_active_cycle.of(precision);
  if (!per_cycle) return false;

  double active = tensor ? *counters.tensor_active : fp64 ? *counters.fp64_active : *counters.fma_active;
  if (!tensor) active *= counters.active_lanes.value_or(1);
  if (kernel.half_rate_mma) active *= rates.legacy_mma;
  if (precision == Precision::fp8 && !kernel.block_scaled) active *= rates.plain_fp8;
  const double cycles = *counters.clock_mhz * *kind.call_ns / 1e3;
  counters.flops = active * cycles * *peaks.sms * *per_cycle;
  counters.precision = precision;
  counters.precision_assumed = tensor && !kernel.precision;
  return tensor;
}

void derive_traffic(const MeasuredKind& kind, const Peaks& peaks) {
  if (!peaks.memory_gbps || kind.call_ns.value_or(0) <= 0) return;
  KernelCounters& counters = *kind.counters;
  const double most_bytes = *peaks.memory_gbps * *kind.call_ns;
  if (counters.dram_bytes && !counters.dram_active)
    counters.dram_active = std::min(*counters.dram_bytes / most_bytes, 1.0);
  if (counters.dram_active && !counters.dram_bytes) counters.dram_bytes = *counters.dram_active * most_bytes;
}

}  // namespace

bool uses_tensor_cores(const KernelCounters& counters) {
  return counters.tensor_active.value_or(0) >= kLeastTensorActivity;
}

Warnings imply_costs(std::span<const MeasuredKind> kinds, const Peaks& peaks) {
  std::vector<KernelClass> classes;
  classes.reserve(kinds.size());
  for (const MeasuredKind& kind : kinds) classes.push_back(classify_kernel(kind.name));
  const Precision usual = usual_precision(kinds, classes);

  double total_ns = 0;
  double assumed_ns = 0;
  double tensor_ns = 0;
  double plain_fp8_ns = 0;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (derive_flops(kinds[i], classes[i], usual, peaks)) {
      tensor_ns += kinds[i].total_ns;
      if (classes[i].precision == Precision::fp8 && !classes[i].block_scaled) plain_fp8_ns += kinds[i].total_ns;
    }
    derive_traffic(kinds[i], peaks);
    total_ns += kinds[i].total_ns;
    if (kinds[i].counters->precision_assumed) assumed_ns += kinds[i].total_ns;
  }
  Warnings warnings;
  const double least_ns = kShareWorthAWarning * total_ns;
  if (assumed_ns > least_ns) {
    warnings.add(WarningId::precision,
                 "{} of kernel time used tensor cores in kernels whose names give no precision; their FLOPs assume {}",
                 format_percent(assumed_ns / total_ns), usual == Precision::tf32 ? "TF32" : "16 bits");
  }
  if (tensor_ns > least_ns && peaks.rates->scale_assumed) {
    warnings.add(WarningId::uncertain_counters,
                 "this card runs its tensor cores below its chip's rate; FLOPs from their activity assume that it "
                 "reads {} at the card's peak, which is unconfirmed for this model",
                 format_percent(peaks.full_tensor_activity()));
  }
  if (plain_fp8_ns > least_ns && peaks.rates->plain_fp8 < 1) {
    warnings.add(WarningId::precision,
                 "{} of kernel time is FP8 math whose name shows no block scales; if it has them, this card did up to "
                 "twice the FLOPs shown",
                 format_percent(plain_fp8_ns / total_ns));
  }
  return warnings;
}

}  // namespace gpuwhy
