// The table of kernels.
#include <algorithm>

#include "base/format.hpp"
#include "present/json/kernel_fields.hpp"
#include "present/writers/terminal.hpp"

namespace gpuwhy {

std::string render_kernels(const GpuReport& gpu, const Console& console, std::size_t most_rows) {
  const bool counters =
      std::any_of(gpu.kernels.begin(), gpu.kernels.end(), [](const KernelRow& row) { return row.counters; });
  const bool steps = gpu.steps() > 0;
  std::vector<Table::Column> columns{{steps ? "kernel, per step" : "kernel", Table::Align::left},
                                     {"calls"},
                                     {"time"},
                                     {"TFLOP/s"},
                                     {"GB/s"},
                                     {"roof"},
                                     {counters ? "SM" : "SM est."}};
  if (counters) columns.insert(columns.end(), {{"tensor"}, {"DRAM"}});
  columns.push_back({"bound", Table::Align::left});

  Table table(std::move(columns));
  const std::size_t count = std::min(most_rows, gpu.kernels.size());
  for (std::size_t i = 0; i < count; ++i) {
    const KernelRow& row = gpu.kernels[i];
    const double calls = gpu.per_step(static_cast<double>(row.calls));
    const auto whole_calls = static_cast<std::int64_t>(calls);
    std::vector<std::string> cells{
        row.short_name,
        calls == static_cast<double>(whole_calls) ? format_count(whole_calls) : fmt::format("{:.1f}", calls),
        format_duration(row.time_ns ? std::optional(gpu.per_step(static_cast<double>(*row.time_ns))) : std::nullopt),
        format_number(row.tflops),
        format_number(row.gbps),
        format_percent(row.roofline_share),
        format_percent(row.sm_active)};
    if (counters) {
      cells.push_back(format_percent(row.counters ? row.counters->tensor_active : std::nullopt));
      cells.push_back(format_percent(row.counters ? row.counters->dram_active : std::nullopt));
    }
    cells.emplace_back(row.bound ? name_of(row.bound) : kUnknown);
    table.add(std::move(cells));
  }
  const std::size_t more = gpu.kernels.size() - count;
  return table.render(console) + (more > 0 ? fmt::format("  and {} more; --json has them all\n", more) : "");
}

}  // namespace gpuwhy
