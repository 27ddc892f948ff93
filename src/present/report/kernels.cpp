#include <algorithm>
#include <cmath>
#include <span>

#include "base/text.hpp"
#include "present/json/kernel_fields.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {

Section kernels_section(const View& view) {
  const GpuReport& gpu = view.gpu;
  if (gpu.kernels.empty()) return {};
  const bool counted = std::ranges::any_of(gpu.kernels, [](const KernelRow& row) { return row.counters.has_value(); });
  Table table{{{gpu.steps() > 0 ? "kernel, per step" : "kernel", kLeft},
               {"operator", kLeft, true},
               {"calls"},
               {"time"},
               {"TFLOP/s"},
               {"GB/s"},
               {"roof"},
               {counted ? "SM" : "SM est."},
               {"tensor"},
               {"DRAM"},
               {"bound", kLeft}}};
  for (const KernelRow& row : std::span(gpu.kernels).first(std::min(view.room.kernels, gpu.kernels.size()))) {
    const double calls = gpu.per_step(row.calls);
    const KernelCounters counters = row.counters.value_or(KernelCounters{});
    table.add({shorten(row.short_name, view.room.width), shorten(row.op, 40),
               calls == std::floor(calls) ? format_count(std::llround(calls)) : fmt::format("{:.1f}", calls),
               duration_cell(row.time_ns ? std::optional(gpu.per_step(*row.time_ns)) : std::nullopt),
               number_cell(row.tflops), number_cell(row.gbps), percent_cell(row.roofline_share),
               percent_cell(row.sm_active), percent_cell(counters.tensor_active), percent_cell(counters.dram_active),
               std::string(row.bound ? row.bound ? name_of(*row.bound) : "" : kUnknown)});
  }
  if (!counted) {
    for (const std::size_t of_counters : {9, 8}) table.drop_column(of_counters);
  }
  // A table of kernels is all that an input without a timeline has.
  const bool wanted = view.room.kernels_asked || !gpu.timeline;
  Section section{"Kernels", {table}, wanted ? Section::Standing::plain : Section::Standing::secondary};
  note_left_out(section, gpu.kernels.size() - table.rows.size());
  return section;
}

}  // namespace gpuwhy
