#include "present/json/kernel_fields.hpp"

#include <cmath>

namespace gpuwhy {
namespace {

KernelField text(std::string_view name, std::string_view value) {
  return value.empty() ? KernelField{name} : KernelField{name, value};
}

template <typename Number>
KernelField number(std::string_view name, std::optional<Number> value) {
  return value && std::isfinite(*value) ? KernelField{name, *value} : KernelField{name};
}

}  // namespace

std::string_view name_of(std::optional<Bound> bound) {
  constexpr std::string_view kNames[] = {"math", "memory", "grid", "instructions", "latency", "efficiency"};
  return bound ? kNames[static_cast<std::size_t>(*bound)] : "";
}

std::vector<KernelField> kernel_fields(const KernelRow& row) {
  const KernelCounters counters = row.counters.value_or(KernelCounters{});
  return {text("short_name", row.short_name),
          text("category", name_of(row.category)),
          text("operator", row.op),
          text("shapes", row.shapes),
          {"calls", row.calls},
          number("time_ns", row.time_ns),
          number("flops", row.flops),
          number("bytes", row.bytes),
          text("precision", row.precision ? name_of(*row.precision) : ""),
          number("tflops", row.tflops),
          number("gbps", row.gbps),
          number("roofline_share", row.roofline_share),
          text("bound", name_of(row.bound)),
          number("sm_active", row.sm_active),
          number("tensor_active", counters.tensor_active),
          number("dram_active", counters.dram_active),
          number("occupancy_limit", row.occupancy),
          number("waves", row.waves),
          text("evidence", row.evidence == Evidence::none ? "" : name_of(row.evidence))};
}

}  // namespace gpuwhy
