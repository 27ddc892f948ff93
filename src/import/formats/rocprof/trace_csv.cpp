// The CSV files of a traced run: rocprofv3's, and the results.csv of its predecessors.
#include <cctype>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/source/folder.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/core/timeline/columns.hpp"
#include "import/core/timeline/kernel_sums.hpp"
#include "import/core/timeline/transfers.hpp"
#include "import/formats.hpp"
#include "import/formats/rocprof/agents.hpp"
#include "import/formats/rocprof/coverage.hpp"
#include "import/formats/rocprof/names.hpp"

namespace gpuwhy {
namespace {

using namespace rocprof;
using Column = TableReader::Column;

bool is_timed(Cells cells) {
  return has_column(cells, {"Start_Timestamp", "BeginNs"}) && has_column(cells, {"End_Timestamp", "EndNs"});
}
bool is_kernel_header(Cells cells) { return is_timed(cells) && has_column(cells, {"Kernel_Name", "KernelName"}); }
bool is_copy_header(Cells cells) { return is_timed(cells) && has_column(cells, {"Direction"}); }
bool is_call_header(Cells cells) { return is_timed(cells) && has_column(cells, {"Function"}); }
bool is_other_header(Cells cells) { return is_timed(cells) && has_column(cells, {"Domain", "Kind"}); }
bool is_stats_header(Cells cells) { return has_column(cells, {"TotalDurationNs"}) && has_column(cells, {"Calls"}); }

// A table with a start, an end and a correlation id in each row.
struct TraceTable {
  TraceTable(Input& input, bool (*is_header)(Cells))
      : table(open_table(input, is_header)),
        start(table, {"Start_Timestamp", "BeginNs"}),
        end(table, {"End_Timestamp", "EndNs"}),
        correlation(find_column(table, {"Correlation_Id"})) {}

  // A dispatch that never reported back has a start of 0.
  RowTimes times() const {
    const std::optional<Nanoseconds> begin = start.timestamp();
    return {begin == 0 ? std::nullopt : begin, end.timestamp()};
  }

  TableReader table;
  ScaledColumn start;
  ScaledColumn end;
  Column correlation;
};

// Work-items along three axes, or in the older layouts their product.
class SizeColumns {
 public:
  SizeColumns(const TableReader& table, const std::string& name, std::string_view oldest_name)
      : table_(table),
        axes_{find_column(table, {name + "_X", name, oldest_name}), find_column(table, {name + "_Y"}),
              find_column(table, {name + "_Z"})} {}

  std::array<std::uint32_t, 3> value() const {
    const auto size = [&](Column axis) { return axis ? to_size(table_.integer(axis)) : 1; };
    return {to_size(table_.integer(axes_[0])), size(axes_[1]), size(axes_[2])};
  }

 private:
  const TableReader& table_;
  std::array<Column, 3> axes_;
};

// rocprofv3 writes PREFIX_kernel_trace.csv, PREFIX_hip_api_trace.csv and so on, for each process.
std::optional<std::string> file_beside(const Input& kernels, std::string_view kind) {
  const std::string own = lower(file_name(kernels.name()));
  const std::size_t prefix = own.rfind("kernel_trace.csv");
  if (prefix == std::string::npos) return std::nullopt;
  const std::string wanted = fmt::format("{}{}.csv", own.substr(0, prefix), kind);
  for (const std::string& path : kernels.siblings()) {
    const std::string name = lower(file_name(path));
    if (name == wanted || name == wanted + ".gz" || name == wanted + ".zst") return path;
  }
  return std::nullopt;
}

class TraceReader {
 public:
  explicit TraceReader(Input& kernels) : kernels_(kernels) {}

  Recording read() {
    read_kernels();
    if (!builder_.has_work()) throw Error(kernels_.name() + " lists no kernel dispatch with its times", kHowToTrace);
    const bool has_copies = read_beside("memory_copy_trace", &TraceReader::read_copies);
    const bool has_calls = read_beside("hip_api_trace", &TraceReader::read_calls);
    read_beside("marker_api_trace", &TraceReader::read_calls);
    if (file_beside(kernels_, "counter_collection")) {
      warnings().add(
          WarningId::tracer_overhead,
          "a counter file lies beside this trace: if both are from one run, the gaps between kernels are mostly "
          "the profiler's");
    }
    if (!has_copies && !has_calls) {
      builder_.recording().learn_more = fmt::format("Copies count as idle time here. To see them, {}", kHowToTrace);
    }
    builder_.drop_duplicates();
    const AmdAgents described(kernels_, warnings());
    Recording recording = builder_.finish([&](ProfilerId id) {
      const AmdGpu* gpu = described.find(agents_[id]);
      return gpu != nullptr ? gpu->device : DeviceInfo{.vendor = Vendor::amd};
    });
    coverage_.apply_to(recording);
    return recording;
  }

 private:
  Warnings& warnings() { return builder_.recording().warnings; }

  void keep_warnings(const TableReader& table, const std::string& prefix) {
    for (const Warning& warning : table.warnings()) warnings().add({warning.id, prefix + warning.text});
  }

  bool read_beside(std::string_view kind, void (TraceReader::*read_file)(Input&)) {
    const std::optional<std::string> path = file_beside(kernels_, kind);
    if (!path) return false;
    try {
      (this->*read_file)(*open_input(*path, kernels_.options()));
    } catch (const Error& error) {
      warnings().add(WarningId::damaged_data, "a trace beside the kernels' was not read to its end: {}", error.what());
    }
    return true;
  }

  void read_kernels() {
    TraceTable trace(kernels_, is_kernel_header);
    TableReader& table = trace.table;
    const Column name = find_column(table, {"Kernel_Name", "KernelName"});
    const Column agent = find_column(table, {"Agent_Id", "GPU_ID", "gpu-id"});
    const Column dispatch = find_column(table, {"Dispatch_Id"});
    const Column queue = find_column(table, {"Queue_Id", "queue-id"});
    const Column registers = find_column(table, {"VGPR_Count", "Arch_VGPR", "vgpr"});
    const Column accumulators = find_column(table, {"Accum_VGPR_Count", "Accum_VGPR"});
    const Column shared = find_column(table, {"LDS_Block_Size", "Group_Segment_Size", "LDS_Per_Workgroup", "lds"});
    const SizeColumns grid(table, "Grid_Size", "grd");
    const SizeColumns workgroup(table, "Workgroup_Size", "wgr");
    const auto size = [&](Column column) { return to_size(table.integer(column)); };
    while (table.next()) {
      if (table.text(name).empty()) {
        table.skip_row();
        continue;
      }
      coverage_.add(0, table.integer(dispatch), trace.times());
      const Geometry geometry{grid.value(), workgroup.value(), size(registers) + size(accumulators), size(shared)};
      builder_.add_work({0, agents_.intern(table.text(agent)), table.integer(trace.correlation)}, trace.times(),
                        {.name = builder_.name(kernel_name(table.text(name))),
                         .geometry = builder_.geometry(from_work_items(geometry)),
                         .stream = size(queue)});
    }
    keep_warnings(table, "");
  }

  void read_copies(Input& input) {
    TraceTable trace(input, is_copy_header);
    TableReader& table = trace.table;
    const Column direction = find_column(table, {"Direction"});
    const Column source = find_column(table, {"Source_Agent_Id"});
    const Column destination = find_column(table, {"Destination_Agent_Id"});
    const Column bytes = find_column(table, {"Bytes", "Size"});
    while (table.next()) {
      std::optional<EventKind> kind = rocm_copy_kind(table.text(direction));
      if (!kind) continue;
      if (kind == EventKind::copy_on_device && table.text(source) != table.text(destination))
        kind = EventKind::copy_peer;
      const ProfilerId gpu = agents_.intern(table.text(kind == EventKind::copy_to_device ? destination : source));
      builder_.add_work({0, gpu, table.integer(trace.correlation)}, trace.times(),
                        builder_.transfer(*kind, table.integer(bytes)));
    }
    keep_warnings(table, input.name() + ": ");
  }

  void read_calls(Input& input) {
    TraceTable trace(input, is_call_header);
    TableReader& table = trace.table;
    const Column domain = find_column(table, {"Domain"});
    const Column function = find_column(table, {"Function"});
    const Column thread = find_column(table, {"Thread_Id"});
    while (table.next()) {
      const HostThread caller{0, table.integer(thread).value_or(0)};
      if (is_runtime_call(table.text(domain))) {
        builder_.add_call(caller, table.integer(trace.correlation), trace.times(), builder_.name(table.text(function)));
      } else if (is_marker(table.text(domain))) {
        builder_.add_marker(caller, trace.times(), table.text(function));
      }
    }
    keep_warnings(table, input.name() + ": ");
  }

  Input& kernels_;
  TimelineBuilder builder_;
  DispatchCoverage coverage_;
  StringPool agents_;
};

[[noreturn]] Recording refuse_without_kernels(Input& input) {
  throw Error(input.name() + " is rocprofv3 output of host calls, ranges or copies, with no GPU kernels",
              fmt::format("report the kernel_trace.csv beside it, or {}", kHowToTrace));
}

// The statistics of API calls, copies and whole domains have the same header as those of kernels.
bool names_no_kernel(std::string_view name) {
  for (const std::string_view prefix : {"hip", "__hip", "roctx"}) {
    const bool call = name.starts_with(prefix) && name.size() > prefix.size() && !contains(name, "(");
    if (call && std::isupper(static_cast<unsigned char>(name[prefix.size()])) != 0) return true;
  }
  return name.starts_with("hsa_") || name.starts_with("MEMORY_") || name == "KERNEL_DISPATCH" || rocm_copy_kind(name);
}

Recording read_stats(Input& input) {
  TableReader table = open_table(input, is_stats_header);
  const Column name = find_column(table, {"Name"});
  const Column calls = find_column(table, {"Calls"});
  const Column time = find_column(table, {"TotalDurationNs"});
  const std::string file = lower(file_name(input.name()));
  if (contains(file, "api_stats") || contains(file, "marker_stats") || contains(file, "domain_stats")) {
    refuse_without_kernels(input);
  }
  KernelSums sums(Vendor::amd);
  while (table.next()) {
    if (names_no_kernel(table.text(name))) continue;
    if (!sums.add(kernel_name(table.text(name)), table.integer(calls), table.integer(time))) table.skip_row();
  }
  if (sums.empty()) refuse_without_kernels(input);
  return sums.finish(table.warnings(), fmt::format("A summary hides idle time. For the ledger, {}", kHowToTrace));
}

}  // namespace

constinit const Format kAmdKernelTraceFormat{"rocprof kernel trace", has_header<is_kernel_header>,
                                             read_with<TraceReader>};
constinit const Format kAmdOtherTraceFormat{"rocprof trace", has_header<is_other_header>, refuse_without_kernels, true};
constinit const Format kAmdStatsFormat{"rocprof kernel summary", has_header<is_stats_header>, read_stats};

}  // namespace gpuwhy
