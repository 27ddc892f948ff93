#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/number.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/formats/nsys/devices.hpp"
#include "import/formats/sqlite/profilers.hpp"

namespace gpuwhy {
namespace {

using sqlite::Rows;

constexpr ProfilerId kThreadMask = 0xFF'FFFF;  // the rest of a global thread id is the global process id
constexpr std::int64_t kPageable = 0;          // in ENUM_CUDA_MEM_KIND
constexpr std::int64_t kBacktrace = 67;        // in ENUM_NSYS_EVENT_CLASS: a second row for the same call

// By ENUM_CUDA_MEMCPY_OPER. A copy within the host, 9, never reaches the GPU.
std::optional<EventKind> copy_kind(std::int64_t operation) {
  if (operation == 1 || operation == 3 || operation == 11) return EventKind::copy_to_device;
  if (operation == 2 || operation == 4 || operation == 12) return EventKind::copy_to_host;
  if (operation == 10 || operation == 13) return EventKind::copy_peer;
  return operation == 9 ? std::nullopt : std::optional(EventKind::copy_on_device);
}

bool is_migration(std::int64_t operation) { return operation >= 11 && operation <= 13; }

// "cudaLaunchKernel_ptsz_v7000" is cudaLaunchKernel.
std::string_view without_version(std::string_view call) {
  const std::size_t suffix = call.rfind("_v");
  if (suffix != std::string_view::npos && std::all_of(call.begin() + suffix + 2, call.end(), is_digit)) {
    call = call.substr(0, suffix);
  }
  return call.substr(0, std::min(call.rfind("_ptsz"), call.rfind("_ptds")));
}

HostThread thread_of(std::optional<ProfilerId> global_id) {
  return {global_id.value_or(0) & ~kThreadMask, global_id.value_or(0) & kThreadMask};
}

RowTimes times_of(const Rows& row) { return {row.integer(0), row.integer(1)}; }

sqlite::StringTable strings_of(sqlite::Database& database) {
  return sqlite::StringTable(database.query("SELECT value FROM StringIds WHERE id = ?"));
}

void read_calls(sqlite::Database& database, TimelineBuilder& builder) {
  std::unordered_map<std::int64_t, NameId> names;
  sqlite::StringTable strings = strings_of(database);
  Rows rows = database.select("CUPTI_ACTIVITY_KIND_RUNTIME",
                              {"start", "end", "globalTid", "correlationId", "nameId", "eventClass"});
  while (rows.next()) {
    if (rows.integer_or_zero(5) == kBacktrace) continue;
    const auto [name, added] = names.try_emplace(rows.integer(4).value_or(-1));
    if (added) name->second = builder.name(without_version(strings[rows.integer(4)]));
    builder.add_call(thread_of(rows.integer(2)), rows.integer(3), times_of(rows), name->second);
  }
}

// Marks and names have no end.
void read_markers(sqlite::Database& database, TimelineBuilder& builder) {
  sqlite::StringTable strings = strings_of(database);
  Rows rows = database.select("NVTX_EVENTS", {"start", "end", "globalTid", "text", "textId"});
  while (rows.next()) {
    if (!rows.integer(1)) continue;
    const std::string_view text = rows.text(3);
    builder.add_marker(thread_of(rows.integer(2)), times_of(rows), text.empty() ? strings[rows.integer(4)] : text);
  }
}

class ExportReader {
 public:
  explicit ExportReader(sqlite::Database& database)
      : database_(database), strings_(strings_of(database)), devices_(database) {}

  Recording read() {
    TimelineBuilder host_side;
    const auto read_host = [&](sqlite::Database& connection) {
      read_calls(connection, host_side);
      read_markers(connection, host_side);
    };
    database_.read_beside(read_host, [&] {
      read_kernels();
      read_copies();
      read_memsets();
      read_graphs();
    });
    if (!builder_.has_work()) {
      throw Error(database_.name() + " holds no GPU activity",
                  "record it with nsys profile --trace=cuda,nvtx COMMAND, or use: gpuwhy run -- COMMAND");
    }
    builder_.take_host_side(host_side);
    if (!has_kernels_) note_no_kernels();
    builder_.recording().warnings.add_count(WarningId::missing_data,
                                            "the export's StringIds table lacks the names of {}; export it again",
                                            unnamed_, "kernel");
    return builder_.finish([&](ProfilerId device) { return devices_.describe(device); });
  }

 private:
  static constexpr int kOwn = 7;  // a table's own columns follow those that all GPU work has

  // A program may only copy. But if it launched kernels, all their time would pass for idle.
  void note_no_kernels() {
    Recording& recording = builder_.recording();
    for (NameId id = 0; id < recording.names.size() && database_.damage().empty(); ++id) {
      if (!contains(recording.names[id], "LaunchKernel")) continue;
      throw Error(
          database_.name() + " has kernel launches but no kernels: CUPTI_ACTIVITY_KIND_KERNEL is missing or empty",
          "export it again with all its tables: nsys export --type sqlite --output profile.sqlite PROFILE.nsys-rep");
    }
    recording.warnings.add(WarningId::missing_data,
                           "the export has no kernels, so only copies and memsets count as busy time");
  }

  Rows select_work(std::string_view table, std::vector<std::string_view> columns) {
    columns.insert(columns.begin(),
                   {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "graphNodeId|graphId"});
    return database_.select(table, columns);
  }

  void add_work(const Rows& row, GpuEvent event) {
    const ProfilerId process = thread_of(row.integer(2)).process;
    event.stream = to_size(row.integer(4));
    event.in_graph = row.integer_or_zero(6) > 0;
    builder_.add_work({process, devices_.find(process, row.integer_or_zero(3)), row.integer(5)}, times_of(row), event);
  }

  NameId kernel_name(const Rows& row) {
    const std::optional<std::int64_t> id = row.integer(kOwn);
    const auto [entry, added] = kernel_names_.try_emplace(id.value_or(-1));
    if (added || !id) {
      std::string_view name = strings_[id];
      if (name.empty()) name = strings_[row.integer(kOwn + 1)];
      entry->second = builder_.name(name.empty() ? "unnamed kernel" : name);
      if (name.empty()) no_name_ = entry->second;
    }
    unnamed_ += entry->second == no_name_ ? 1 : 0;
    return entry->second;
  }

  void read_kernels() {
    Rows rows = select_work("CUPTI_ACTIVITY_KIND_KERNEL",
                            {"demangledName", "shortName", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
                             "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"});
    const auto size = [&](int column) { return to_size(rows.integer_or_zero(kOwn + column)); };
    while (rows.next()) {
      has_kernels_ = true;
      const Geometry geometry{{size(2), size(3), size(4)}, {size(5), size(6), size(7)}, size(8), size(9) + size(10)};
      add_work(rows, {.name = kernel_name(rows), .geometry = builder_.geometry(geometry)});
    }
  }

  void read_copies() {
    Rows rows = select_work("CUPTI_ACTIVITY_KIND_MEMCPY", {"bytes", "copyKind", "srcKind", "dstKind"});
    while (rows.next()) {
      const std::optional<EventKind> kind = copy_kind(rows.integer(kOwn + 1).value_or(0));
      if (!kind) continue;
      const bool pageable = rows.integer(kOwn + 2) == kPageable || rows.integer(kOwn + 3) == kPageable;
      GpuEvent copy = builder_.transfer(*kind, rows.integer(kOwn), pageable);
      copy.migration = is_migration(rows.integer(kOwn + 1).value_or(0));
      add_work(rows, copy);
    }
  }

  void read_memsets() {
    Rows rows = select_work("CUPTI_ACTIVITY_KIND_MEMSET", {"bytes"});
    while (rows.next()) add_work(rows, builder_.transfer(EventKind::memset, rows.integer(kOwn)));
  }

  // By default, nsys records a CUDA graph as one piece, without the kernels in it.
  void read_graphs() {
    std::int64_t graphs = 0;
    for (Rows rows = select_work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {"graphId"}); rows.next(); ++graphs) {
      add_work(rows, {.name = builder_.name(fmt::format("cuda_graph_{}", rows.integer(kOwn).value_or(0)))});
    }
    has_kernels_ = has_kernels_ || graphs != 0;
    builder_.recording().warnings.add_count(
        WarningId::missing_data,
        "{} counted as busy throughout; to see the kernels inside, record with --cuda-graph-trace=node", graphs,
        "CUDA graph replay");
  }

  sqlite::Database& database_;
  sqlite::StringTable strings_;
  nsys::Devices devices_;
  TimelineBuilder builder_;
  std::unordered_map<std::int64_t, NameId> kernel_names_;
  std::optional<NameId> no_name_;
  std::int64_t unnamed_ = 0;
  bool has_kernels_ = false;
};

}  // namespace

Recording read_nsys_export(sqlite::Database& database) {
  Recording recording = ExportReader(database).read();
  recording.format = "Nsight Systems export";
  recording.learn_more =
      "For PyTorch's operators and shapes: nsys profile --pytorch=autograd-shapes-nvtx COMMAND. "
      "For measured counters: gpuwhy run -- COMMAND";
  return recording;
}

}  // namespace gpuwhy
