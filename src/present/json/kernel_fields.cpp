#include "present/json/kernel_fields.hpp"

#include <algorithm>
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

std::vector<KernelField> kernel_fields(const KernelRow& row) {
  const KernelCounters counters = row.counters.value_or(KernelCounters{});
  return {{"name", std::string_view(row.name)},
          text("short_name", row.short_name),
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
          text("bound", row.bound ? name_of(*row.bound) : ""),
          number("sm_active", row.sm_active),
          number("tensor_active", counters.tensor_active),
          number("dram_active", counters.dram_active),
          number("occupancy_limit", row.occupancy),
          number("waves", row.waves),
          text("evidence", name_of(std::max(row.evidence, Evidence::inferred))),
          text("sm_active_evidence",
               row.sm_active ? name_of(counters.sm_active ? Evidence::measured : Evidence::derived) : ""),
          number("active_lanes", counters.active_lanes),
          number("sector_use", counters.sector_use),
          number("clock_mhz", counters.clock_mhz),
          number("confidence", counters.confidence),
          number("occupancy", counters.occupancy)};
}

}  // namespace gpuwhy
