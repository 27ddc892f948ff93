// AMD counter files: rocprofv3's counter_collection.csv, rocprof-compute's pmc_perf.csv and rocprof's results.csv.
#include <algorithm>
#include <initializer_list>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/core/text/table_reader.hpp"
#include "import/core/timeline/columns.hpp"
#include "import/formats.hpp"
#include "import/formats/rocprof/dispatch_table.hpp"
#include "import/formats/rocprof/passes.hpp"

namespace gpuwhy {
namespace {

using Column = TableReader::Column;

// The long layout has a row per dispatch and counter, the wide one a column per counter.
bool is_header(Cells cells) {
  if (!has_cell(cells, "Kernel_Name") && !has_cell(cells, "KernelName")) return false;
  return (has_cell(cells, "Counter_Name") && has_cell(cells, "Counter_Value")) ||
         std::ranges::any_of(cells, [](std::string_view cell) {
           return cell.starts_with("SQ_") || cell.starts_with("TCC_") || find_amd_counter(cell);
         });
}

class RowReader {
 public:
  explicit RowReader(const TableReader& table) : table_(table) {
    for (const std::string& name : table.header()) {
      if (const auto counter = find_amd_counter(name)) wide_.emplace(*counter, table.column(name));
    }
  }

  bool is_long() const { return counter_ && value_; }

  std::int64_t unreadable() const { return unreadable_; }

  // False if the row is no dispatch.
  bool add_to(DispatchTable& dispatches) {
    const Column key = id_ ? id_ : start_;
    const auto id = key && is_long() ? table_.integer(key) : table_.line_number();
    if (!id || table_.text(kernel_).empty() || table_.cells().size() < table_.header().size() / 2) return false;
    const auto size = [&](Column column) { return table_.number(column).value_or(0); };
    dispatches.select({.agent = table_.text(agent_),
                       .process = table_.integer(process_).value_or(0),
                       .id = *id,
                       .kernel = table_.text(kernel_),
                       .geometry = amd_geometry(size(grid_), size(workgroup_), size(registers_), size(shared_)),
                       .time = time()});
    const auto count = [&](std::optional<std::size_t> counter, Column column) {
      const auto value = counter ? table_.number(column) : std::nullopt;
      if (value) dispatches.count(*counter, *value);
      if (counter && !value) ++unreadable_;
    };
    if (is_long()) count(find_amd_counter(table_.text(counter_)), value_);
    for (const auto& [counter, column] : wide_) count(counter, column);
    return true;
  }

 private:
  Column first_of(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (const Column column = table_.column(name)) return column;
    }
    return std::nullopt;
  }

  // A spreadsheet writes 8.1097E+14, and the difference of two such timestamps is noise.
  std::optional<Interval> time() const {
    const auto rounded = [&](Column column) {
      constexpr std::size_t kShortestExact = 16;
      return table_.text(column).find_first_of("eE") < kShortestExact;
    };
    const auto start = table_.integer(start_);
    const auto end = table_.integer(end_);
    if (!start || !end || rounded(start_) || rounded(end_)) return std::nullopt;
    return Interval{*start, *end};
  }

  const TableReader& table_;
  Column agent_ = first_of({"Agent_Id", "GPU_ID", "gpu-id"});
  Column process_ = first_of({"Process_Id", "pid"});
  Column id_ = first_of({"Dispatch_Id", "Index", "Correlation_Id"});
  Column kernel_ = first_of({"Kernel_Name", "KernelName"});
  Column grid_ = first_of({"Grid_Size", "grd"});
  Column workgroup_ = first_of({"Workgroup_Size", "wgr"});
  Column registers_ = first_of({"VGPR_Count", "Arch_VGPR", "vgpr"});
  Column shared_ = first_of({"LDS_Block_Size", "LDS_Per_Workgroup", "lds"});
  Column start_ = first_of({"Start_Timestamp", "BeginNs"});
  Column end_ = first_of({"End_Timestamp", "EndNs"});
  Column counter_ = table_.column("Counter_Name");
  Column value_ = table_.column("Counter_Value");
  std::map<std::size_t, Column> wide_;
  std::int64_t unreadable_ = 0;
};

AmdGpu from_option(const std::string& id) {
  const DeviceSpec& spec = device_by_id(id);
  AmdGpu gpu{.max_clock_mhz = spec.clock_mhz};
  gpu.device.sms = spec.sms;
  gpu.device.compute_major = spec.compute / 10;
  gpu.device.compute_minor = spec.compute % 10;
  return gpu;
}

// Returns the name of the format.
std::string_view read_dispatches(Input& input, DispatchTable& dispatches, Warnings& warnings) {
  TableReader table = open_table(input, is_header);
  RowReader rows(table);
  while (table.next()) {
    if (!rows.add_to(dispatches)) table.skip_row();
  }
  warnings.append(table.warnings());
  warnings.add_count(WarningId::skipped_rows, "left out {} with no number", rows.unreadable(), "reading");
  return table.column("Agent_Id") ? "rocprofv3 counters" : "rocprof-compute counters";
}

void read_other_passes(Input& input, DispatchTable& dispatches, Warnings& warnings) {
  for (const std::string& path : other_passes(input)) {
    input.absorb(path);
    dispatches.start_rerun();
    try {
      read_dispatches(*open_input(path, input.options()), dispatches, warnings);
    } catch (const Error& error) {
      warnings.add(WarningId::skipped_files, "one pass of the counters was not read: {}", error.what());
    }
  }
}

Recording read(Input& input) {
  refuse_merged_pass(input);
  DispatchTable dispatches;
  Warnings warnings;
  const std::string_view format = read_dispatches(input, dispatches, warnings);
  if (dispatches.empty()) {
    throw Error(input.name() + " lists no kernel dispatch",
                "check that the program ran GPU kernels under the profiler");
  }
  read_other_passes(input, dispatches, warnings);

  const AmdAgents agents(input, warnings);
  Recording recording = std::move(dispatches).finish([&](std::string_view agent) {
    if (const AmdGpu* gpu = agents.find(agent)) return *gpu;
    return input.options().gpu ? from_option(*input.options().gpu) : AmdGpu{};
  });
  recording.warnings.insert(recording.warnings.begin(), warnings.begin(), warnings.end());
  recording.format = format;
  return recording;
}

}  // namespace

const Format kAmdCountersFormat{"AMD counters", has_header<is_header>, read};

}  // namespace gpuwhy
