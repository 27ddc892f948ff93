#include "base/error.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/core/timeline/transfers.hpp"
#include "import/formats/rocprof/names.hpp"
#include "import/formats/sqlite/profilers.hpp"

namespace gpuwhy {
namespace {

using namespace rocprof;

// Barriers and markers are operations too, but no work. A kernel's description is its name.
std::optional<GpuEvent> work_of(std::string_view type, std::string_view description, TimelineBuilder& builder) {
  if (const std::optional<EventKind> kind = rocm_copy_kind(type)) return builder.transfer(*kind, std::nullopt);
  if (type == "FillBuffer") return builder.transfer(EventKind::memset, std::nullopt);
  if (type == "Barrier" || type == "Marker" || description.empty()) return std::nullopt;
  return GpuEvent{.name = builder.name(kernel_name(description))};
}

void read_operations(sqlite::Database& database, sqlite::StringTable& strings, TimelineBuilder& builder) {
  sqlite::Rows rows = database.query(
      "SELECT op.start, op.end, gpuId, queueId, opType_id, description_id, api.pid, api.id FROM rocpd_op op"
      " LEFT JOIN rocpd_api_ops link ON link.op_id = op.id LEFT JOIN rocpd_api api ON api.id = link.api_id");
  // An operation whose call was lost belongs with the one before.
  sqlite::Rows calls = database.select("rocpd_api", {"pid"});
  ProfilerId process = calls.next() ? calls.integer(0).value_or(0) : 0;
  while (rows.next()) {
    std::optional<GpuEvent> event = work_of(strings[rows.integer(4)], strings[rows.integer(5)], builder);
    if (!event) continue;
    event->stream = to_size(rows.integer(3));
    process = rows.integer(6).value_or(process);
    builder.add_work({process, rows.integer(2).value_or(0), rows.integer(7)}, {rows.integer(0), rows.integer(1)},
                     *event);
  }
}

void read_calls(sqlite::Database& database, sqlite::StringTable& strings, TimelineBuilder& builder) {
  sqlite::Rows rows = database.select("rocpd_api", {"start", "end", "pid", "tid", "id", "apiName_id", "args_id"});
  while (rows.next()) {
    const HostThread thread{rows.integer(2).value_or(0), rows.integer(3).value_or(0)};
    const RowTimes times{rows.integer(0), rows.integer(1)};
    const std::string_view name = strings[rows.integer(5)];
    if (name.starts_with("hip") || name.starts_with("cu")) {
      builder.add_call(thread, rows.integer(4), times, builder.name(name));
    } else {
      builder.add_marker(thread, times, name == "UserMarker" ? strings[rows.integer(6)] : name);
    }
  }
}

}  // namespace

Recording read_rpd(sqlite::Database& database) {
  sqlite::StringTable strings(database.query("SELECT string FROM rocpd_string WHERE id = ?"));
  TimelineBuilder builder;
  read_operations(database, strings, builder);
  if (!builder.has_work()) throw Error(database.name() + " holds no GPU activity", kHowToTrace);
  read_calls(database, strings, builder);
  Recording recording = builder.finish([](ProfilerId id) {
    return DeviceInfo{.index = static_cast<int>(to_size(id) & 0xFFFFU), .vendor = Vendor::amd};
  });
  recording.format = "rocmProfileData database";
  return recording;
}

}  // namespace gpuwhy
