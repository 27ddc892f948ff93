#include "present/report/throughput.hpp"

#include <cmath>

#include "base/format.hpp"

namespace gpuwhy {

std::string throughput_line(const GpuReport& gpu) {
  if (!gpu.throughput) return {};
  const Throughput& throughput = *gpu.throughput;
  const std::string rate = format_count(std::llround(throughput.tokens_per_second)) + " tokens/s per GPU";
  const std::string mfu =
      throughput.mfu ? fmt::format("MFU {:.1f}% ({}) at {}", *throughput.mfu * 100, throughput.convention, rate) : rate;
  // GPU-Util is the share of time with any work. The polled figure would cover start-up as well as the steps.
  return fmt::format(
      "GPU-Util {} · SM activity {}{} · {}",
      format_percent(1.0 * gpu.timeline->window_busy_ns / gpu.timeline->window_ns), format_percent(gpu.work.sm_active),
      gpu.work.sm_active && gpu.work.sm_active_evidence != Evidence::measured ? " (estimated)" : "", mfu);
}

void write_throughput(JsonWriter& json, const GpuReport& gpu) {
  if (!gpu.throughput) return json.field("throughput", std::nullopt);
  json.object("throughput", [&] {
    json.field("tokens_per_second", gpu.throughput->tokens_per_second);
    json.field("mfu", gpu.throughput->mfu);
    json.field("convention", gpu.throughput->mfu ? std::optional(gpu.throughput->convention) : std::nullopt);
  });
}

}  // namespace gpuwhy
