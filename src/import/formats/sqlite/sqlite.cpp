// Several profilers write SQLite. The tables in a file tell which one did.
#include "base/error.hpp"
#include "base/format.hpp"
#include "import/core/database.hpp"
#include "import/formats.hpp"
#include "import/formats/sqlite/profilers.hpp"

namespace gpuwhy {
namespace {

bool is_sqlite(std::string_view head) { return head.starts_with(std::string_view("SQLite format 3\0", 16)); }

Recording read_tables(sqlite::Database& database) {
  if (database.has("StringIds") || database.has("CUPTI_ACTIVITY_KIND_KERNEL")) {
    if (!database.has("StringTable")) return read_nsys_export(database);
    throw Error(database.name() + " is a profile from nvprof",
                "record again with nsys profile COMMAND, or use: gpuwhy run -- COMMAND");
  }
  if (database.has("rocpd_op")) return read_rpd(database);
  if (database.has("rocpd_info_agent") || database.has("kernels")) return read_rocpd(database);
  if (database.has("compute_kernel")) {
    throw Error(database.name() + " is an analysis by rocprof-compute, without its raw counters",
                "report the pmc_perf.csv in the workload's folder");
  }
  throw Error(database.name() + " is a SQLite database, but not a GPU profile",
              "give it the output of nsys export --type sqlite, or of rocprofv3 --runtime-trace");
}

Recording read(Input& input) {
  sqlite::Database database(input);
  const auto damage = [&] { return fmt::format("is cut off or damaged ({})", database.damage()); };
  try {
    Recording recording = read_tables(database);
    if (!database.damage().empty()) {
      recording.warnings.add(
          {WarningId::cut_off, "the database " + damage() + ": events are missing, so idle time may read too high"});
    }
    return recording;
  } catch (const Error&) {
    if (database.damage().empty()) throw;
    throw Error(input.name() + " " + damage(), "copy or export it again");
  }
}

}  // namespace

constinit const Format kSqliteFormat{"SQLite database", is_sqlite, read};

}  // namespace gpuwhy
