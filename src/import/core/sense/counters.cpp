#include "import/core/sense/counters.hpp"

#include <algorithm>

#include "import/core/timeline/tables.hpp"

namespace gpuwhy::sense {
namespace {

// A share whose two counts come from different passes or clocks can read a little over 1.
constexpr double kMostShare = 1.25;
constexpr double kMostClockMhz = 10'000;
constexpr double kMostEventsPerNs = 1e4;  // instructions, sectors or requests, over all SMs
constexpr double kMostPcieBytesPerNs = 4e3;
// Counting starts before a kernel or a sample does, and stops after it.
constexpr double kCountingSlackNs = 20'000;

template <typename Record, typename Number>
struct Bound {
  std::optional<Number> Record::*field;
  double most;
  std::string_view what;
};
using SampleBound = Bound<CounterSample, float>;
using CallBound = Bound<KernelCounters, double>;

constexpr SampleBound kSampleLevels[] = {
    {&CounterSample::sm_active, kMostShare, "SM activity"},
    {&CounterSample::tensor_active, kMostShare, "tensor activity"},
    {&CounterSample::fma_active, kMostShare, "FMA activity"},
    {&CounterSample::fp64_active, kMostShare, "FP64 activity"},
    {&CounterSample::issue_active, kMostShare, "issue activity"},
    {&CounterSample::occupancy, kMostShare, "occupancy"},
    {&CounterSample::engine_active, kMostShare, "engine activity"},
    {&CounterSample::clock_mhz, kMostClockMhz, "clock"},
};

constexpr CallBound kCallShares[] = {
    {&KernelCounters::sm_active, kMostShare, "SM activity"},
    {&KernelCounters::tensor_active, kMostShare, "tensor activity"},
    {&KernelCounters::dram_active, kMostShare, "DRAM activity"},
    {&KernelCounters::fma_active, kMostShare, "FMA activity"},
    {&KernelCounters::fp64_active, kMostShare, "FP64 activity"},
    {&KernelCounters::issue_active, 2 * kMostShare, "issue activity"},  // AMD's units can issue two at once
    {&KernelCounters::occupancy, kMostShare, "occupancy"},
    {&KernelCounters::active_lanes, kMostShare, "active lanes"},
    {&KernelCounters::sector_use, 32, "sector use"},  // a whole warp may ask for the same bytes
    {&KernelCounters::sm_throughput, kMostShare, "SM throughput"},
    {&KernelCounters::confidence, 1, "confidence"},
};

void check_samples(std::vector<CounterSample>& samples, const Ceilings& ceilings, Screen& screen) {
  const SampleBound rates[] = {
      {&CounterSample::dram_read_bytes, ceilings.dram_bytes_per_ns, "DRAM bytes"},
      {&CounterSample::dram_write_bytes, ceilings.dram_bytes_per_ns, "DRAM bytes"},
      {&CounterSample::pcie_read_bytes, kMostPcieBytesPerNs, "PCIe bytes"},
      {&CounterSample::pcie_write_bytes, kMostPcieBytesPerNs, "PCIe bytes"},
      {&CounterSample::l2_sectors, kMostEventsPerNs, "L2 traffic"},
      {&CounterSample::sm_requests, kMostEventsPerNs, "L2 traffic"},
      {&CounterSample::sm_sectors, kMostEventsPerNs, "L2 traffic"},
      {&CounterSample::warp_instructions, kMostEventsPerNs, "instructions"},
      {&CounterSample::thread_instructions, 32 * kMostEventsPerNs, "instructions"},
      {&CounterSample::context_switch_cycles, kMostEventsPerNs, "context switches"},
  };
  for (CounterSample& sample : samples) {
    const double ns = static_cast<double>(sample.end - sample.start) + kCountingSlackNs;
    for (const auto& [field, most, what] : kSampleLevels) screen.keep_within(sample.*field, 0, most, what);
    for (const auto& [field, most, what] : rates) screen.keep_within(sample.*field, 0, most * ns, what);
  }
}

void check_totals(KernelTotals& totals, const Ceilings& ceilings, Screen& screen) {
  screen.keep_within(totals.time_ns, 0, kMaxDuration, "kernel time");
  if (!totals.counters) return;
  std::optional<double> call_ns;
  if (totals.time_ns && totals.calls > 0) call_ns = static_cast<double>(*totals.time_ns) / totals.calls;
  check_call(*totals.counters, call_ns, ceilings, screen);
}

}  // namespace

Ceilings ceilings_of(const DeviceInfo& device) {
  const DeviceSpec* spec = identify_device(device);
  if (spec == nullptr) return {};
  // Sparse math doubles a peak. AMD's counters also take in what its last cache serves.
  return {.flops_per_ns = 3e3 * std::ranges::max(spec->tflops),
          .dram_bytes_per_ns = (spec->vendor == Vendor::amd ? 4 : 2) * spec->memory_gbps};
}

void check_call(KernelCounters& counters, std::optional<double> call_ns, const Ceilings& ceilings, Screen& screen) {
  for (const auto& [field, most, what] : kCallShares) {
    screen.keep_within(counters.*field, 0, most, what);
    if (counters.*field > 1) counters.*field = 1;
  }
  screen.keep_within(counters.clock_mhz, 1, kMostClockMhz, "clock");
  const CallBound rates[] = {
      {&KernelCounters::flops, ceilings.flops_per_ns, "FLOPs"},
      {&KernelCounters::dram_bytes, ceilings.dram_bytes_per_ns, "DRAM bytes"},
      {&KernelCounters::l2_bytes, 32 * kMostEventsPerNs, "L2 traffic"},
      {&KernelCounters::warp_instructions, kMostEventsPerNs, "instructions"},
      {&KernelCounters::cycles, kMostClockMhz / 1e3, "cycles"},
  };
  const double ns = call_ns.value_or(3600.0 * kSecond) + kCountingSlackNs;
  for (const auto& [field, most, what] : rates) screen.keep_within(counters.*field, 0, most * ns, what);
  if (!counters.flops) counters.precision.reset();
}

void check_duration(std::optional<double>& call_ns, KernelCounters& counters, Screen& screen) {
  constexpr double kLeastClockMhz = 50;
  if (!call_ns || counters.cycles.value_or(0) <= 0) return;
  const double ns_at_1_mhz = *counters.cycles * 1e3;
  if (*call_ns <= ns_at_1_mhz / kLeastClockMhz + kCountingSlackNs &&
      *call_ns >= ns_at_1_mhz / kMostClockMhz - kCountingSlackNs) {
    return;
  }
  call_ns.reset();
  counters.cycles.reset();
  screen.count("duration or cycles");
}

void check_counters(Gpu& gpu, Screen& screen) {
  if (gpu.counters.empty() && gpu.untraced_counters.empty() && gpu.kernel_totals.empty()) return;
  const Ceilings ceilings = ceilings_of(gpu.device);
  check_samples(gpu.counters, ceilings, screen);
  check_samples(gpu.untraced_counters, ceilings, screen);
  for (KernelTotals& totals : gpu.kernel_totals) check_totals(totals, ceilings, screen);
}

}  // namespace gpuwhy::sense
