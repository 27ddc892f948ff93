// Hardware counters: samples of the whole device over time, and what is known of single kernels.
#pragma once

#include <optional>

#include "model/string_pool.hpp"
#include "model/units.hpp"

namespace gpuwhy {

// The device over one short interval. Shares are 0..1 of the interval; counts are totals in it.
struct CounterSample {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::optional<float> sm_active;
  std::optional<float> tensor_active;
  std::optional<float> fma_active;     // the heavy FMA pipe
  std::optional<float> issue_active;   // instructions executed, of the peak rate
  std::optional<float> occupancy;      // warps resident, of the most that fit
  std::optional<float> engine_active;  // any context had work running
  std::optional<float> clock_mhz;
  std::optional<float> dram_read_bytes;
  std::optional<float> dram_write_bytes;
  std::optional<float> l2_sectors;
  std::optional<float> warp_instructions;
  std::optional<float> thread_instructions;
  std::optional<float> context_switch_cycles;
  std::optional<float> pcie_read_bytes;
  std::optional<float> pcie_write_bytes;
  std::optional<float> sm_requests;  // from the SMs to L2, each for 1 to 4 sectors of one 128-byte line
  std::optional<float> sm_sectors;   // in those requests
  std::optional<float> fp64_active;

  std::optional<double> dram_gbps() const {
    if (!dram_read_bytes || !dram_write_bytes || end <= start) return std::nullopt;
    return (1.0 * *dram_read_bytes + *dram_write_bytes) / static_cast<double>(end - start);
  }
};

// Measurements of one kind of kernel. Shares are means over its running time; amounts are means per call.
struct KernelCounters {
  std::optional<double> sm_active;
  std::optional<double> tensor_active;
  std::optional<double> dram_active;
  std::optional<double> fma_active;
  std::optional<double> fp64_active;
  std::optional<double> issue_active;
  std::optional<double> occupancy;
  std::optional<double> clock_mhz;
  std::optional<double> active_lanes;   // per instruction, as a share of the warp
  std::optional<double> sector_use;     // of the bytes that global loads and stores touched, the share asked for
  std::optional<double> sm_throughput;  // the busiest unit inside the SMs, as a share of its peak
  std::optional<double> flops;
  std::optional<Precision> precision;  // of those FLOPs
  bool precision_assumed = false;      // neither a counter nor the kernel's name told it
  std::optional<double> dram_bytes;
  std::optional<double> l2_bytes;
  std::optional<double> warp_instructions;
  std::optional<double> cycles;
  std::optional<double> confidence;  // 0..1, where samples had to be shared out among kernels

  bool operator==(const KernelCounters&) const = default;
};

// A kind of kernel from an input that has no timeline: a counter file or a summary.
struct KernelTotals {
  NameId name = 0;
  Index geometry = kNone;
  std::int64_t calls = 0;
  std::optional<Nanoseconds> time_ns;  // over all calls
  std::optional<KernelCounters> counters;
};

}  // namespace gpuwhy
