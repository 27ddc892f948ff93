#include "import/formats/rocprof/formulas.hpp"

#include <algorithm>
#include <cmath>

#include "import/core/text/cells.hpp"
#include "model/chip.hpp"

namespace gpuwhy {
namespace {

// clang-format off
constexpr auto kNames = std::to_array<std::string_view>({
    "GRBM_GUI_ACTIVE", "GRBM_COUNT", "SQ_VALU_MFMA_BUSY_CYCLES", "SQ_BUSY_CU_CYCLES", "SQ_WAVE_CYCLES",
    "SQ_ACTIVE_INST_VALU", "SQ_THREAD_CYCLES_VALU",
    "SQ_INSTS_VALU_MFMA_MOPS_F16", "SQ_INSTS_VALU_MFMA_MOPS_BF16", "SQ_INSTS_VALU_MFMA_MOPS_F32",
    "SQ_INSTS_VALU_MFMA_MOPS_F64", "SQ_INSTS_VALU_MFMA_MOPS_F8", "SQ_INSTS_VALU_MFMA_MOPS_I8",
    "SQ_INSTS_VALU_MFMA_MOPS_XF32", "SQ_INSTS_VALU_MFMA_MOPS_F6F4",
    "SQ_INSTS_VALU_ADD_F16", "SQ_INSTS_VALU_MUL_F16", "SQ_INSTS_VALU_TRANS_F16", "SQ_INSTS_VALU_FMA_F16",
    "SQ_INSTS_VALU_ADD_F32", "SQ_INSTS_VALU_MUL_F32", "SQ_INSTS_VALU_TRANS_F32", "SQ_INSTS_VALU_FMA_F32",
    "SQ_INSTS_VALU_ADD_F64", "SQ_INSTS_VALU_MUL_F64", "SQ_INSTS_VALU_TRANS_F64", "SQ_INSTS_VALU_FMA_F64",
    // rocprofv3 also adds up the instances of a counter that is asked for without "_sum".
    "TCC_EA_RDREQ_sum", "TCC_EA_RDREQ", "TCC_EA_RDREQ_32B_sum", "TCC_EA_RDREQ_32B",
    "TCC_EA_WRREQ_sum", "TCC_EA_WRREQ", "TCC_EA_WRREQ_64B_sum", "TCC_EA_WRREQ_64B",
    "TCC_EA0_RDREQ_sum", "TCC_EA0_RDREQ", "TCC_EA0_RDREQ_32B_sum", "TCC_EA0_RDREQ_32B",
    "TCC_EA0_RDREQ_128B_sum", "TCC_EA0_RDREQ_128B", "TCC_BUBBLE_sum", "TCC_BUBBLE",
    "TCC_EA0_WRREQ_sum", "TCC_EA0_WRREQ", "TCC_EA0_WRREQ_64B_sum", "TCC_EA0_WRREQ_64B",
    // Derived by the profiler, and used only where the raw counters are missing.
    "MfmaUtil", "MfmaFlops", "SIMD_UTILIZATION", "OccupancyPercent", "VALUUtilization",
    "FETCH_SIZE", "FetchSize", "WRITE_SIZE", "WriteSize"});
// clang-format on
static_assert(kNames.size() == kAmdCounterCount);

// A counter's name, checked when the code is compiled.
struct Counter {
  consteval Counter(const char* name) {
    while (kNames.at(index) != name) ++index;
  }
  std::size_t index = 0;
};

using Value = std::optional<double>;

constexpr double kSimdsPerUnit = 4;
constexpr double kWavesPerUnit = 32;
constexpr double kFlopsPerMatrixOp = 512;
constexpr int kGfx950 = 95;
constexpr int kFirstRadeon = 100;

Value get(const AmdCounts& counts, Counter counter) {
  const Value value = counts.values[counter.index];
  return value || !kNames[counter.index].ends_with("_sum") ? value : counts.values[counter.index + 1];
}
Value either(Value first, Value second) { return first ? first : second; }
Value scaled(Value value, double factor) { return value ? Value(*value * factor) : std::nullopt; }
Value ratio(Value top, Value bottom) { return top && bottom > 0 ? Value(*top / *bottom) : std::nullopt; }

Value file_cycles(const AmdCounts& counts) { return either(get(counts, "GRBM_GUI_ACTIVE"), get(counts, "GRBM_COUNT")); }

// FLOPs in several precisions, named after the one with the most.
struct Flops {
  Value total;
  std::optional<Precision> precision;
  double most = 0;

  void add(Value flops, Precision pipe) {
    if (!flops) return;
    total = total.value_or(0) + *flops;
    if (*flops <= most) return;
    most = *flops;
    precision = pipe;
  }
};

Flops matrix_flops(const AmdCounts& counts) {
  struct Pipe {
    Counter counter;
    Precision precision;
  };
  constexpr Pipe kPipes[] = {
      {"SQ_INSTS_VALU_MFMA_MOPS_F16", Precision::fp16},  {"SQ_INSTS_VALU_MFMA_MOPS_BF16", Precision::fp16},
      {"SQ_INSTS_VALU_MFMA_MOPS_F32", Precision::fp32},  {"SQ_INSTS_VALU_MFMA_MOPS_F64", Precision::fp64_tensor},
      {"SQ_INSTS_VALU_MFMA_MOPS_F8", Precision::fp8},    {"SQ_INSTS_VALU_MFMA_MOPS_I8", Precision::int8},
      {"SQ_INSTS_VALU_MFMA_MOPS_XF32", Precision::tf32}, {"SQ_INSTS_VALU_MFMA_MOPS_F6F4", Precision::fp4}};
  Flops flops;
  for (const auto& [counter, pipe] : kPipes) flops.add(scaled(get(counts, counter), kFlopsPerMatrixOp), pipe);
  if (!flops.total) flops.total = get(counts, "MfmaFlops");
  return flops;
}

Flops vector_flops(const AmdCounts& counts, double lanes) {
  Flops flops;
  const auto add = [&](Counter sums, Counter products, Counter others, Counter fused, Precision pipe) {
    if (!get(counts, sums) || !get(counts, products) || !get(counts, fused)) return;
    const double single = *get(counts, sums) + *get(counts, products) + get(counts, others).value_or(0);
    flops.add((single + 2 * *get(counts, fused)) * lanes, pipe);
  };
  add("SQ_INSTS_VALU_ADD_F16", "SQ_INSTS_VALU_MUL_F16", "SQ_INSTS_VALU_TRANS_F16", "SQ_INSTS_VALU_FMA_F16",
      Precision::fp32);
  add("SQ_INSTS_VALU_ADD_F32", "SQ_INSTS_VALU_MUL_F32", "SQ_INSTS_VALU_TRANS_F32", "SQ_INSTS_VALU_FMA_F32",
      Precision::fp32);
  add("SQ_INSTS_VALU_ADD_F64", "SQ_INSTS_VALU_MUL_F64", "SQ_INSTS_VALU_TRANS_F64", "SQ_INSTS_VALU_FMA_F64",
      Precision::fp64);
  return flops;
}

// A matmul's FLOPs are those of the matrix cores alone, so that they can be compared with 2MNK.
void add_flops(const AmdCounts& counts, const AmdChip& chip, AmdMetrics& metrics) {
  Flops flops = matrix_flops(counts);
  const Value busy = either(get(counts, "SQ_VALU_MFMA_BUSY_CYCLES"), get(counts, "MfmaUtil"));
  if (flops.total.value_or(0) == 0) {
    metrics.flops_missing = busy > 0;
    const bool no_matrix_math = busy == 0 || (!busy && flops.total == 0);
    flops = no_matrix_math ? vector_flops(counts, chip.wave_size * metrics.counters.active_lanes.value_or(1)) : Flops{};
  }
  metrics.counters.flops = flops.total;
  metrics.counters.precision = flops.precision;
}

// Requests are 64 bytes unless counted as smaller or larger. Passes differ a little, so a remainder can be negative.
Value request_bytes(Value all, double of_32, double of_128) {
  if (!all) return std::nullopt;
  return 32 * of_32 + 128 * of_128 + 64 * std::max(0.0, *all - of_32 - of_128);
}

Value bytes_read(const AmdCounts& counts, const AmdChip& chip) {
  if (const Value requests = get(counts, "TCC_EA_RDREQ_sum")) {
    return request_bytes(requests, get(counts, "TCC_EA_RDREQ_32B_sum").value_or(0), 0);
  }
  // On gfx950 TCC_BUBBLE no longer counts the 128-byte reads, and FETCH_SIZE, which relies on it, is half the truth.
  const bool has_bubble = chip.architecture != kGfx950;
  const Value large =
      either(get(counts, "TCC_EA0_RDREQ_128B_sum"), has_bubble ? get(counts, "TCC_BUBBLE_sum") : Value());
  if (const Value requests = get(counts, "TCC_EA0_RDREQ_sum"); requests && large) {
    return request_bytes(requests, get(counts, "TCC_EA0_RDREQ_32B_sum").value_or(0), *large);
  }
  return has_bubble ? scaled(either(get(counts, "FETCH_SIZE"), get(counts, "FetchSize")), 1024) : std::nullopt;
}

Value bytes_written(const AmdCounts& counts) {
  const Value all = either(get(counts, "TCC_EA0_WRREQ_sum"), get(counts, "TCC_EA_WRREQ_sum"));
  const Value large = either(get(counts, "TCC_EA0_WRREQ_64B_sum"), get(counts, "TCC_EA_WRREQ_64B_sum"));
  if (all && large) return 64 * *large + 32 * std::max(0.0, *all - *large);
  return scaled(either(get(counts, "WRITE_SIZE"), get(counts, "WriteSize")), 1024);
}

void add_activity(const AmdCounts& counts, const AmdChip& chip, AmdMetrics& metrics) {
  KernelCounters& counters = metrics.counters;
  const Value cycles = scaled(file_cycles(counts), 1.0 / chip.cycle_copies);
  const Value unit_cycles = chip.compute_units ? scaled(cycles, *chip.compute_units) : std::nullopt;
  const Value matrix_busy = get(counts, "SQ_VALU_MFMA_BUSY_CYCLES");
  const Value units_busy = get(counts, "SQ_BUSY_CU_CYCLES");
  metrics.needs_chip = cycles && !chip.compute_units && (matrix_busy || units_busy);

  if (unit_cycles && (matrix_busy || units_busy)) counters.cycles = cycles;
  counters.tensor_active = ratio(matrix_busy, scaled(unit_cycles, kSimdsPerUnit));
  metrics.vendor_formula = !counters.tensor_active && get(counts, "MfmaUtil");
  if (metrics.vendor_formula) counters.tensor_active = scaled(get(counts, "MfmaUtil"), 0.01);
  counters.sm_active = either(ratio(units_busy, unit_cycles), get(counts, "SIMD_UTILIZATION"));
  counters.issue_active = ratio(get(counts, "SQ_ACTIVE_INST_VALU"), unit_cycles);
  counters.occupancy = either(ratio(scaled(get(counts, "SQ_WAVE_CYCLES"), 4), scaled(unit_cycles, kWavesPerUnit)),
                              scaled(get(counts, "OccupancyPercent"), 0.01));
  counters.active_lanes =
      either(ratio(get(counts, "SQ_THREAD_CYCLES_VALU"), scaled(get(counts, "SQ_ACTIVE_INST_VALU"), chip.wave_size)),
             scaled(get(counts, "VALUUtilization"), 0.01));

  // Counting starts before a dispatch and stops after it, which gives short ones an impossible clock.
  const Value clock_mhz = scaled(ratio(cycles, counts.duration_ns), 1e3);
  if (!clock_mhz || !chip.max_clock_mhz) return;
  if (*clock_mhz <= 1.02 * *chip.max_clock_mhz) counters.clock_mhz = clock_mhz;
  metrics.too_short = *clock_mhz > 1.2 * *chip.max_clock_mhz && (counters.sm_active || counters.tensor_active);
}

// The formulas are those of the Instinct chips. On a Radeon only the profiler's own figures hold, and it writes 0 for
// those that the driver does not count.
AmdCounts trusted_on_radeon(AmdCounts counts) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i].starts_with("SQ_") || counts.values[i] == 0) counts.values[i].reset();
  }
  return counts;
}

}  // namespace

std::optional<std::size_t> find_amd_counter(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (equal_ignoring_case(kNames[i], name)) return i;
  }
  return std::nullopt;
}

bool counts_clock(std::size_t counter) { return kNames[counter].starts_with("GRBM_"); }

double most_counted(std::size_t counter, double ns) {
  constexpr std::pair<std::string_view, double> kRates[] = {
      {"GRBM_", 100},     {"SQ_THREAD_", 1e6}, {"SQ_WAVE_", 1e5},  {"SQ_INSTS_", 1e5}, {"SQ_", 2e4},      {"TCC_", 2e3},
      {"MfmaFlops", 1e8}, {"FETCH_", 100},     {"FetchSize", 100}, {"WRITE_", 100},    {"WriteSize", 100}};
  for (const auto& [start, per_ns] : kRates) {
    if (kNames[counter].starts_with(start)) return per_ns * ns;
  }
  return 1000;  // a percentage, which some versions give eight times too large
}

AmdChip describe_chip(const AmdGpu& gpu, const AmdCounts& longest) {
  const DeviceInfo& device = gpu.device;
  AmdChip chip{.compute_units = device.sms,
               .max_clock_mhz = gpu.max_clock_mhz,
               .wave_size = device.warp_size.value_or(64),
               .architecture = device.compute_major.value_or(0) * 10 + device.compute_minor.value_or(0),
               .cycle_copies = gpu.dies.value_or(1)};
  // Some versions of rocprof-compute call an eight-die chip one die.
  if (const auto units = compute_units_per_die(chip.architecture); chip.cycle_copies == 1 && units && device.sms) {
    chip.cycle_copies = std::max(1, static_cast<int>(std::lround(static_cast<double>(*device.sms) / *units)));
  }
  // Cycles that one clock could have counted were not added up over the dies.
  const Value clock_mhz = scaled(ratio(file_cycles(longest), longest.duration_ns), 1e3);
  if (clock_mhz && chip.max_clock_mhz && *clock_mhz <= 1.2 * *chip.max_clock_mhz) chip.cycle_copies = 1;
  return chip;
}

AmdMetrics apply_amd_formulas(const AmdCounts& all_counts, const AmdChip& chip) {
  const AmdCounts counts = chip.architecture >= kFirstRadeon ? trusted_on_radeon(all_counts) : all_counts;
  AmdMetrics metrics;
  add_activity(counts, chip, metrics);
  add_flops(counts, chip, metrics);
  const Value read = bytes_read(counts, chip);
  const Value written = bytes_written(counts);
  if (read && written) metrics.counters.dram_bytes = *read + *written;
  return metrics;
}

}  // namespace gpuwhy
