// The Nsight Compute metrics that matter here, under every name and unit that its versions and pages give them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "import/formats/ncu/tensor_ops.hpp"
#include "model/counters.hpp"

namespace gpuwhy {

// Values are held in seconds, bytes, cycles and shares of 1.
enum class NcuMetric : std::uint8_t {
  duration,
  clock,
  elapsed_cycles,
  active_cycles,
  sm_active,
  alu_of_elapsed,
  alu_of_active,
  tensor_of_elapsed,
  tensor_of_active,
  tensor_instructions,
  fma_active,
  fp64_active,
  fp32_of_peak,
  fp64_of_peak,
  issue_active,
  occupancy,
  sm_throughput,
  active_threads,
  warp_instructions,
  dram_active,
  dram_rate,
  dram_bytes,
  dram_read,
  dram_written,
  l2_bytes,
  sector_use,
  sectors_needed,
  sectors_touched,
  fp16_add,
  fp16_multiply,
  fp16_fused,
  fp32_add,
  fp32_multiply,
  fp32_fused,
  fp64_add,
  fp64_multiply,
  fp64_fused,
  blocks,
  threads,
  registers,
  static_shared,
  dynamic_shared,
  sms,
  memory_bytes,
  max_clock_khz,
  memory_clock_khz,
  memory_bus_bits,
  count_
};

// How to read the values that come under one name and unit.
struct NcuReading {
  NcuMetric metric = NcuMetric::duration;
  double scale = 1;
  bool per_cycle = false;  // a count that was divided by the elapsed cycles
  std::uint8_t rank = 0;   // of the name: the lowest wins
};

// Unknown for a metric that is not used, and for a unit that does not fit it.
std::optional<NcuReading> find_ncu_metric(std::string_view name, std::string_view unit);

// The metrics of one launch.
class NcuLaunch {
 public:
  void set(const NcuReading& reading, double value);
  void set(const TensorMetric& metric, double value) { tensor_ops_.set(metric, value); }
  std::optional<double> get(NcuMetric metric) const;
  int impossible_values() const { return impossible_values_; }  // that `set` refused

  std::optional<double> duration_ns() const;
  KernelCounters counters() const;
  // What the launch's bandwidth and its share of the peak imply.
  std::optional<double> peak_gbps() const;
  // Tensor activity is given as a share of the SMs' active cycles, and nothing says how many those were.
  bool tensor_is_upper_bound() const;

 private:
  struct Entry {
    double value = 0;
    bool known = false;
    bool per_cycle = false;
    std::uint8_t rank = 0;
  };

  std::optional<double> sm_active() const;
  std::optional<double> dram_bytes() const;
  void add_counted_flops(KernelCounters& counters) const;

  std::array<Entry, static_cast<std::size_t>(NcuMetric::count_)> entries_;
  TensorOps tensor_ops_;
  int impossible_values_ = 0;
};

// The details page, which is the default, gives some figures only inside the sentences of its advice. This adds what
// one rule's description states. A metric that the file also lists wins over it.
void read_advice(std::string_view description, NcuLaunch& launch);

}  // namespace gpuwhy
