#include "present/json/kernel_fields.hpp"

#include <algorithm>

namespace gpuwhy {

std::vector<Field> kernel_fields(const KernelRow& row) {
  const KernelCounters counters = row.counters.value_or(KernelCounters{});
  return {{"name", std::string_view(row.name)},
          text_field("short_name", row.short_name),
          text_field("category", name_of(row.category)),
          text_field("operator", row.op),
          text_field("shapes", row.shapes),
          {"calls", row.calls},
          number_field("time_ns", row.time_ns),
          number_field("flops", row.flops),
          number_field("bytes", row.bytes),
          text_field("precision", row.precision ? name_of(*row.precision) : ""),
          number_field("tflops", row.tflops),
          number_field("gbps", row.gbps),
          number_field("roofline_share", row.roofline_share),
          text_field("bound", row.bound ? name_of(*row.bound) : ""),
          number_field("sm_active", row.sm_active),
          number_field("tensor_active", counters.tensor_active),
          number_field("dram_active", counters.dram_active),
          number_field("occupancy_limit", row.occupancy),
          number_field("waves", row.waves),
          text_field("evidence", name_of(std::max(row.evidence, Evidence::inferred))),
          text_field("sm_active_evidence",
                     row.sm_active ? name_of(counters.sm_active ? Evidence::measured : Evidence::derived) : ""),
          number_field("active_lanes", counters.active_lanes),
          number_field("sector_use", counters.sector_use),
          number_field("clock_mhz", counters.clock_mhz),
          number_field("confidence", counters.confidence),
          number_field("occupancy", counters.occupancy)};
}

}  // namespace gpuwhy
