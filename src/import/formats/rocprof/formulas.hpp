// AMD's raw counters, and the formulas that turn them into activity, FLOPs and bytes. docs/counters.md lists them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "import/formats/rocprof/agents.hpp"
#include "model/counters.hpp"

namespace gpuwhy {

inline constexpr std::size_t kAmdCounterCount = 56;

// Where a counter that the formulas use stands in AmdCounts, by its name in any letter case.
std::optional<std::size_t> find_amd_counter(std::string_view name);
bool counts_clock(std::size_t counter);
// Several times what a counter can reach in that time on any chip, over all its instances.
double most_counted(std::size_t counter, double ns);

// Means over the dispatches of one kind of kernel.
struct AmdCounts {
  std::array<std::optional<double>, kAmdCounterCount> values;
  std::optional<double> duration_ns;
};

// What the formulas need to know of the chip.
struct AmdChip {
  std::optional<int> compute_units;
  std::optional<double> max_clock_mhz;
  int wave_size = 64;
  int architecture = 0;  // 94 is gfx942; 0 if unknown
  int cycle_copies = 1;  // how many dies' GRBM_GUI_ACTIVE the file adds up
};

// `longest` is the kind with the longest dispatches, whose cycles per nanosecond check the machine description.
AmdChip describe_chip(const AmdGpu& gpu, const AmdCounts& longest);

struct AmdMetrics {
  KernelCounters counters;
  bool needs_chip = false;      // activity was counted, but the number of compute units is unknown
  bool too_short = false;       // the cycle count is mostly the profiler's own, so shares read low
  bool flops_missing = false;   // the matrix cores ran, but no counter says how many FLOPs
  bool vendor_formula = false;  // tensor_active is the profiler's MfmaUtil, whose definition has changed
};

AmdMetrics apply_amd_formulas(const AmdCounts& all_counts, const AmdChip& chip);

}  // namespace gpuwhy
