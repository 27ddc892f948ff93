#include "record/convert.hpp"

#include <cmath>
#include <limits>

namespace gpuwhy::record {
namespace {

// Positions in these two tables are part of the format.
constexpr std::array kMetrics{
    Metric::gpu_util,
    Metric::memory_util,
    Metric::sm_active,
    Metric::sm_occupancy,
    Metric::tensor_active,
    Metric::dram_active,
    Metric::fp64_active,
    Metric::fp32_active,
    Metric::fp16_active,
    Metric::engine_active,
    Metric::power_watts,
    Metric::power_limit_watts,
    Metric::energy_joules,
    Metric::temperature_c,
    Metric::slowdown_temperature_c,
    Metric::temperature_margin_c,
    Metric::sm_clock_mhz,
    Metric::max_sm_clock_mhz,
    Metric::memory_clock_mhz,
    Metric::memory_used_bytes,
    Metric::memory_total_bytes,
    Metric::throttle_reasons,
    Metric::processes,
    Metric::host_cpu_util,
    Metric::encoder_util,
    Metric::decoder_util,
    Metric::uncorrected_memory_errors,
};
constexpr std::array kCounters{
    &CounterSample::sm_active,
    &CounterSample::tensor_active,
    &CounterSample::fma_active,
    &CounterSample::issue_active,
    &CounterSample::occupancy,
    &CounterSample::engine_active,
    &CounterSample::clock_mhz,
    &CounterSample::dram_read_bytes,
    &CounterSample::dram_write_bytes,
    &CounterSample::l2_sectors,
    &CounterSample::warp_instructions,
    &CounterSample::thread_instructions,
    &CounterSample::context_switch_cycles,
    &CounterSample::pcie_read_bytes,
    &CounterSample::pcie_write_bytes,
    &CounterSample::sm_requests,
    &CounterSample::sm_sectors,
    &CounterSample::fp64_active,
};

float rounded(float value) {
  constexpr std::uint32_t kDroppedBits = (1 << 11) - 1;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + kDroppedBits / 2) & ~kDroppedBits);
}

}  // namespace

Telemetry telemetry_of(std::uint32_t gpu, const Reading& reading) {
  Telemetry telemetry{gpu, {reading.time.value_or(0)}};
  for (std::uint32_t i = 0; i < kMetrics.size(); ++i) {
    if (const std::optional<double>& value = reading[kMetrics[i]]) telemetry.values.push_back({i, *value});
  }
  return telemetry;
}

Reading reading_of(const Telemetry& telemetry) {
  Reading reading;
  if (plausible(telemetry.time)) reading.time = telemetry.time.ns;
  for (const Value& entry : telemetry.values) {
    if (entry.metric < kMetrics.size()) reading[kMetrics[entry.metric]] = entry.value;
  }
  return reading;
}

Burst burst_of(std::uint32_t gpu, std::span<const CounterSample> samples) {
  Burst burst{gpu};
  for (const CounterSample& sample : samples) {
    burst.spans.push_back({{sample.start}, static_cast<std::uint64_t>(sample.end - sample.start)});
  }
  for (std::uint32_t i = 0; i < kCounters.size(); ++i) {
    Column column{i};
    bool known = false;
    for (const CounterSample& sample : samples) {
      const std::optional<float>& value = sample.*kCounters[i];
      known |= value.has_value();
      column.values.push_back(value ? rounded(*value) : std::numeric_limits<float>::quiet_NaN());
    }
    if (known) burst.columns.push_back(std::move(column));
  }
  return burst;
}

std::vector<CounterSample> samples_of(const Burst& burst) {
  std::vector<CounterSample> samples;
  samples.reserve(burst.spans.size());
  for (const Span& span : burst.spans) {
    if (!plausible(span.start, span.duration) || span.duration == 0) throw Malformed();
    samples.push_back({span.start.ns, span.start.ns + static_cast<Nanoseconds>(span.duration)});
  }
  for (const Column& column : burst.columns) {
    if (column.values.size() != samples.size()) throw Malformed();
    if (column.counter >= kCounters.size()) continue;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!std::isnan(column.values[i])) samples[i].*kCounters[column.counter] = column.values[i];
    }
  }
  return samples;
}

}  // namespace gpuwhy::record
