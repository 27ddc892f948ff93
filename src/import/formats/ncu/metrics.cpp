#include "import/formats/ncu/metrics.hpp"

namespace gpuwhy {
namespace {

using Value = std::optional<double>;
using Id = NcuMetric;

constexpr double kLargestValue = 1e20;
constexpr double kLongestLaunchNs = 86'400e9;
constexpr double kWarpSize = 32;

Value either(Value first, Value second) { return first ? first : second; }
Value product(Value a, Value b) { return a && b ? Value(*a * *b) : std::nullopt; }
Value ratio(Value top, Value bottom) { return top && bottom > 1e-12 ? Value(*top / *bottom) : std::nullopt; }

}  // namespace

void NcuLaunch::set(const NcuReading& reading, double value) {
  Entry& entry = entries_[static_cast<std::size_t>(reading.metric)];
  value *= reading.scale;
  if (!(value >= 0 && value <= kLargestValue)) {
    ++impossible_values_;
  } else if (!entry.known || entry.rank > reading.rank) {
    entry = {value, true, reading.per_cycle, reading.rank};
  }
}

Value NcuLaunch::get(NcuMetric metric) const {
  const Entry& entry = entries_[static_cast<std::size_t>(metric)];
  if (!entry.known) return std::nullopt;
  return entry.per_cycle ? product(entry.value, get(Id::elapsed_cycles)) : entry.value;
}

Value NcuLaunch::duration_ns() const {
  const Value ns = product(either(get(Id::duration), ratio(get(Id::elapsed_cycles), get(Id::clock))), 1e9);
  return ns >= 1 && ns < kLongestLaunchNs ? ns : std::nullopt;
}

Value NcuLaunch::sm_active() const {
  if (const Value share = either(get(Id::sm_active), ratio(get(Id::active_cycles), get(Id::elapsed_cycles)))) {
    return share;
  }
  // A pipe's share of elapsed cycles, over its share of active ones. Two decimals suffice only if the pipe was busy.
  return get(Id::alu_of_active) >= 0.005 ? ratio(get(Id::alu_of_elapsed), get(Id::alu_of_active)) : std::nullopt;
}

bool NcuLaunch::tensor_is_upper_bound() const {
  return !get(Id::tensor_of_elapsed) && get(Id::tensor_of_active) > 0 && !sm_active();
}

Value NcuLaunch::dram_bytes() const {
  if (get(Id::dram_bytes)) return get(Id::dram_bytes);
  if (get(Id::dram_read) && get(Id::dram_written)) return *get(Id::dram_read) + *get(Id::dram_written);
  return product(get(Id::dram_rate), product(duration_ns(), 1e-9));
}

// The share has two decimals, so a small one is too coarse.
Value NcuLaunch::peak_gbps() const {
  const Value share = get(Id::dram_active);
  return share >= 0.005 ? ratio(ratio(dram_bytes(), duration_ns()), share) : std::nullopt;
}

// The instruction counts leave out the tensor cores, so they are the kernel's FLOPs only if those were idle.
void NcuLaunch::add_counted_flops(KernelCounters& counters) const {
  if (const auto tensor = tensor_ops_.total(get(Id::elapsed_cycles))) {
    counters.flops = tensor->flops;
    counters.precision = tensor->precision;
    return;
  }
  if (counters.tensor_active > 0.02 || (!counters.tensor_active && get(Id::tensor_instructions) > 0)) return;
  const auto flops = [&](Id add, Id multiply, Id fused) -> Value {
    if (!get(fused)) return std::nullopt;
    return get(add).value_or(0) + get(multiply).value_or(0) + 2 * *get(fused);
  };
  const Value half = product(flops(Id::fp16_add, Id::fp16_multiply, Id::fp16_fused), 2);  // two values at a time
  const Value single = flops(Id::fp32_add, Id::fp32_multiply, Id::fp32_fused);
  const Value wide = flops(Id::fp64_add, Id::fp64_multiply, Id::fp64_fused);
  if (!half && !single && !wide) return;
  const double narrow = half.value_or(0) + single.value_or(0);
  counters.flops = narrow + wide.value_or(0);
  counters.precision = wide > narrow ? Precision::fp64 : Precision::fp32;
}

KernelCounters NcuLaunch::counters() const {
  KernelCounters counters;
  counters.sm_active = sm_active();
  counters.tensor_active =
      either(get(Id::tensor_of_elapsed), product(get(Id::tensor_of_active), counters.sm_active.value_or(1)));
  if (!counters.tensor_active && get(Id::tensor_instructions) == 0) counters.tensor_active = 0;
  counters.dram_active = get(Id::dram_active);
  counters.issue_active = get(Id::issue_active);
  counters.occupancy = get(Id::occupancy);
  counters.sm_throughput = get(Id::sm_throughput);
  counters.clock_mhz =
      either(product(get(Id::clock), 1e-6), product(ratio(get(Id::elapsed_cycles), duration_ns()), 1e3));
  counters.active_lanes = ratio(get(Id::active_threads), kWarpSize);
  // A pipe is active for an instruction however few of its lanes do math.
  const double lanes = counters.active_lanes.value_or(1);
  counters.fma_active = either(get(Id::fma_active), ratio(get(Id::fp32_of_peak), lanes));
  counters.fp64_active = either(get(Id::fp64_active), ratio(get(Id::fp64_of_peak), lanes));
  counters.sector_use = either(ratio(get(Id::sectors_needed), get(Id::sectors_touched)), get(Id::sector_use));
  if (counters.sector_use == 0) counters.sector_use.reset();  // the kernel loaded nothing
  counters.dram_bytes = dram_bytes();
  counters.l2_bytes = get(Id::l2_bytes);
  counters.warp_instructions = get(Id::warp_instructions);
  counters.cycles = get(Id::elapsed_cycles);
  add_counted_flops(counters);
  return counters;
}

}  // namespace gpuwhy
