#include "recorded.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "import/core/input.hpp"
#include "import/core/text/table_reader.hpp"

namespace gpuwhy::test {
namespace {

template <typename OnRow>
void for_each_row(const std::string& path, OnRow on_row) {
  const ImportOptions options;
  const auto input = open_input(path, options);
  TableReader table(path, input->reader(), {.is_header = [](Cells cells) { return has_cell(cells, "start_ns"); }});
  while (table.next()) on_row(table);
}

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return text ? text.get() : name;
}

void load_kernels(const std::string& path, Recording& recording) {
  std::map<std::int64_t, NameId> names;
  std::map<Geometry, Index> geometries;
  for_each_row(path, [&](const TableReader& row) {
    const auto size = [&](std::size_t column) { return static_cast<std::uint32_t>(*row.integer(column)); };
    if (!row.text(8).empty()) names[size(7)] = recording.names.intern(demangled(std::string(row.text(8))));
    const Geometry geometry{{size(3), 1, 1}, {size(4), 1, 1}, size(5), size(6)};
    const auto [entry, added] = geometries.try_emplace(geometry, geometries.size());
    if (added) recording.geometries.push_back(geometry);
    recording.gpus[0].events.push_back(
        {.start = *row.integer(0), .end = *row.integer(1), .name = names.at(size(7)), .geometry = entry->second});
  });
}

void load_samples(const std::string& path, Gpu& gpu) {
  for_each_row(path, [&](const TableReader& row) {
    const auto value = [&](std::size_t column, double scale = 1) {
      return static_cast<float>(*row.number(column) * scale);
    };
    const CounterSample sample{.start = *row.integer(0),
                               .end = *row.integer(1),
                               .sm_active = value(2, 0.01),
                               .tensor_active = value(3, 0.01),
                               .fma_active = value(14, 0.01),
                               .issue_active = value(7, 0.01),
                               .occupancy = value(8, 0.01),
                               .engine_active = value(12, 0.01),
                               .clock_mhz = value(6, 1e-6),
                               .dram_read_bytes = value(4),
                               .dram_write_bytes = value(5),
                               .l2_sectors = value(16),
                               .warp_instructions = value(11),
                               .thread_instructions = value(10),
                               .context_switch_cycles = value(13)};
    // The first sample of a burst covers the pause before it.
    if (std::abs(sample.end - sample.start - 50 * kMicrosecond) < 5 * kMicrosecond) gpu.counters.push_back(sample);
  });
}

}  // namespace

Recording load_recorded(const std::string& folder) {
  Recording recording{.kind = SourceKind::run};
  recording.gpus.emplace_back().device.name = "NVIDIA H100 80GB HBM3";
  load_kernels(folder + "/kernels.csv.gz", recording);
  load_samples(folder + "/counters.csv.gz", recording.gpus[0]);
  return recording;
}

}  // namespace gpuwhy::test
