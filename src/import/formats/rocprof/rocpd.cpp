// The tables' names end in a GUID and their layout changes between versions, so this reads the views over them.
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/core/timeline/transfers.hpp"
#include "import/formats/rocprof/agents.hpp"
#include "import/formats/rocprof/coverage.hpp"
#include "import/formats/rocprof/dispatch_table.hpp"
#include "import/formats/rocprof/names.hpp"
#include "import/formats/sqlite/profilers.hpp"

namespace gpuwhy {
namespace {

using namespace rocprof;
using sqlite::Rows;

// The views spell these in either way.
constexpr std::string_view kAgentColumn = "agent_abs_index|agent_absolute_index";
constexpr std::string_view kSourceColumn = "src_agent_abs_index|src_agent_absolute_index";
constexpr std::string_view kDestinationColumn = "dst_agent_abs_index|dst_agent_absolute_index";

// A merged database holds several processes, and each lists the agents of its node.
class Agents {
 public:
  explicit Agents(sqlite::Database& database) {
    Rows rows = database.query(
        "SELECT nid, absolute_index, type_index, name, product_name, json_extract(data, '$.device_id'),"
        " json_extract(data, '$.cu_count'), json_extract(data, '$.wave_front_size'), json_extract(data, '$.num_xcc'),"
        " json_extract(data, '$.max_engine_clk_fcompute'), json_extract(data, '$.mem_banks[0].size_in_bytes')"
        " FROM (SELECT *, CASE WHEN json_valid(extdata) THEN extdata END AS data FROM rocpd_info_agent)"
        " WHERE type = 'GPU'");
    const auto small = [&](int column, int least) { return to_property(rows.integer(column), least); };
    while (rows.next()) {
      AmdGpu& gpu = gpus_[id(rows.integer(0), rows.integer(1))];
      gpu.device = describe_amd_gpu(rows.text(3), rows.text(4), small(5, 1), small(6, 1));
      gpu.device.index = small(2, 0);
      gpu.device.warp_size = small(7, 1);
      gpu.dies = small(8, 1);
      gpu.max_clock_mhz = small(9, 1);
      if (rows.integer(10) > 0) gpu.device.memory_bytes = rows.number(10);
    }
  }

  ProfilerId id(std::optional<std::int64_t> node, std::optional<std::int64_t> agent) {
    return ids_.try_emplace({node.value_or(0), agent.value_or(0)}, std::ssize(ids_)).first->second;
  }
  const AmdGpu& operator[](ProfilerId id) { return gpus_[id]; }

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, ProfilerId> ids_;
  std::map<ProfilerId, AmdGpu> gpus_;
};

std::optional<Recording> read_counters(sqlite::Database& database, Agents& agents) {
  // The view is slow to find itself empty.
  if (database.has("rocpd_pmc_event") && !database.select("rocpd_pmc_event", {"id"}).next()) return std::nullopt;
  DispatchTable dispatches;
  Rows rows = database.select("counters_collection",
                              {"start", "end", "nid", kAgentColumn, "pid", "dispatch_id", "kernel_name", "grid_size",
                               "workgroup_size", "vgpr_count", "lds_block_size", "counter_name", "value"});
  const auto size = [&](int column) { return rows.number(column).value_or(0); };
  while (rows.next()) {
    const std::string agent = std::to_string(agents.id(rows.integer(2), rows.integer(3)));
    dispatches.select({.agent = agent,
                       .process = rows.integer(4).value_or(0),
                       .id = rows.integer(5).value_or(0),
                       .kernel = kernel_name(rows.text(6)),
                       .geometry = amd_geometry(size(7), size(8), size(9), size(10)),
                       .time = Interval{rows.integer(0).value_or(0), rows.integer(1).value_or(0)}});
    const std::optional<std::size_t> counter = find_amd_counter(rows.text(11));
    if (counter && rows.number(12)) dispatches.count(*counter, size(12));
  }
  if (dispatches.empty()) return std::nullopt;
  return std::move(dispatches).finish([&](std::string_view agent) { return agents[std::stoll(std::string(agent))]; });
}

class TimelineReader {
 public:
  TimelineReader(sqlite::Database& database, Agents& agents) : database_(database), agents_(agents) {}

  Recording read() {
    check_views();
    read_kernels();
    read_copies();
    if (!builder_.has_work()) throw Error(database_.name() + " holds no GPU activity", kHowToTrace);
    read_regions();
    Recording recording = builder_.finish([&](ProfilerId id) { return agents_[id].device; });
    coverage_.apply_to(recording);
    return recording;
  }

 private:
  static constexpr int kOwn = 5;  // a view's own columns follow those that all have

  void check_views() {
    if (const std::string missing = database_.missing_for("kernels"); !missing.empty()) {
      throw Error(
          fmt::format("{} lacks the table or view \"{}\", so its kernels cannot be read", database_.name(), missing),
          fmt::format("copy the whole database again, or {}", kHowToTrace));
    }
    if (!database_.has("counters_collection") && database_.has("kernel_pmc_events") &&
        database_.select("kernel_pmc_events", {"id"}).next()) {
      builder_.recording().warnings.add(WarningId::unused_data,
                                        "the database's counters were not read, as it lacks the view "
                                        "\"counters_collection\"; record them with --output-format csv");
    }
    for (const std::string_view view : {"memory_copies", "regions"}) {
      const std::string missing = database_.has(view) ? database_.missing_for(view) : "";
      if (missing.empty()) continue;
      builder_.recording().warnings.add(WarningId::missing_data,
                                        "the database lacks the table or view \"{}\", so its {} were not read", missing,
                                        view);
    }
  }

  // A call and the work that it launched share a stack id.
  Rows select(std::string_view view, std::vector<std::string_view> columns) {
    columns.insert(columns.begin(), {"start", "end", "nid", "pid", "stack_id"});
    return database_.select(view, columns);
  }

  static RowTimes times_of(const Rows& row) {
    return {row.integer(0) == 0 ? std::nullopt : row.integer(0), row.integer(1)};
  }

  ProfilerId process_of(const Rows& row) {
    return processes_.try_emplace({row.integer(2), row.integer(3)}, std::ssize(processes_)).first->second;
  }

  void add_work(const Rows& row, std::optional<std::int64_t> agent, const GpuEvent& event) {
    builder_.add_work({process_of(row), agents_.id(row.integer(2), agent), row.integer(4)}, times_of(row), event);
  }

  void read_kernels() {
    Rows rows =
        select("kernels", {"name", kAgentColumn, "queue_id", "grid_x", "grid_y", "grid_z", "workgroup_x", "workgroup_y",
                           "workgroup_z", "vgpr_count", "accum_vgpr_count", "lds_size", "dispatch_id"});
    const auto size = [&](int column) { return to_size(rows.integer(kOwn + column)); };
    while (rows.next()) {
      coverage_.add(process_of(rows), rows.integer(kOwn + 12), times_of(rows));
      const Geometry geometry{{size(3), size(4), size(5)}, {size(6), size(7), size(8)}, size(9) + size(10), size(11)};
      add_work(rows, rows.integer(kOwn + 1),
               {.name = builder_.name(kernel_name(rows.text(kOwn))),
                .geometry = builder_.geometry(from_work_items(geometry)),
                .stream = size(2)});
    }
  }

  void read_copies() {
    Rows rows = select("memory_copies", {"name", "size", kSourceColumn, kDestinationColumn});
    while (rows.next()) {
      std::optional<EventKind> kind = rocm_copy_kind(rows.text(kOwn));
      if (!kind) continue;
      const std::optional<std::int64_t> source = rows.integer(kOwn + 2);
      const std::optional<std::int64_t> destination = rows.integer(kOwn + 3);
      if (kind == EventKind::copy_on_device && source != destination) kind = EventKind::copy_peer;
      add_work(rows, kind == EventKind::copy_to_device ? destination : source,
               builder_.transfer(*kind, rows.integer(kOwn + 1)));
    }
  }

  // A marker's name is that of the ROCTx function; its text is in the extra data.
  void read_regions() {
    Rows rows = database_.query(
        "SELECT start, \"end\", nid, pid, stack_id, tid, category, coalesce(CASE WHEN category LIKE 'marker%' AND"
        " json_valid(extdata) THEN json_extract(extdata, '$.message') END, name) FROM regions");
    while (rows.next()) {
      const HostThread thread{process_of(rows), rows.integer(kOwn).value_or(0)};
      const std::string_view category = rows.text(kOwn + 1);
      if (is_runtime_call(category)) {
        builder_.add_call(thread, rows.integer(4), times_of(rows), builder_.name(rows.text(kOwn + 2)));
      } else if (is_marker(category)) {
        builder_.add_marker(thread, times_of(rows), rows.text(kOwn + 2));
      }
    }
  }

  sqlite::Database& database_;
  Agents& agents_;
  TimelineBuilder builder_;
  DispatchCoverage coverage_;
  std::map<std::pair<std::optional<std::int64_t>, std::optional<std::int64_t>>, ProfilerId> processes_;
};

}  // namespace

Recording read_rocpd(sqlite::Database& database) {
  Agents agents(database);
  std::optional<Recording> counters = read_counters(database, agents);
  Recording recording = counters ? std::move(*counters) : TimelineReader(database, agents).read();
  recording.format = "rocprofv3 database";
  return recording;
}

}  // namespace gpuwhy
