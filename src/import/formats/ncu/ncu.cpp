// What `ncu --csv` prints: the details page, the raw page or the per-kernel summary.
#include <algorithm>
#include <unordered_map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/table_reader.hpp"
#include "import/core/timeline/columns.hpp"
#include "import/formats.hpp"
#include "import/formats/ncu/launches.hpp"
#include "import/formats/ncu/metrics.hpp"

namespace gpuwhy {
namespace {

using Column = TableReader::Column;

constexpr std::string_view kDeviceName = "device__attribute_display_name";
constexpr std::int64_t kMostLaunches = 500'000;
constexpr std::int64_t kMostInvocations = 1'000'000'000;

// The graphical tool's export names a kernel's column otherwise, and puts units in the header.
bool is_header(Cells cells) {
  if (!has_cell(cells, "Kernel Name") && !has_cell(cells, "Function Name")) return false;
  const auto is_metric = [](std::string_view cell) { return contains(cell, "__") && contains(cell, "."); };
  return has_cell(cells, "Metric Name") || has_cell(cells, "Process Name") || std::ranges::any_of(cells, is_metric);
}

// "(16, 8, 1)"
std::optional<std::array<std::uint32_t, 3>> parse_dimensions(std::string_view text) {
  std::array<std::uint32_t, 3> sizes{};
  for (std::uint32_t& size : sizes) {
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    size = take_integer<std::uint32_t>(text).value_or(0);
    if (size == 0) return std::nullopt;
  }
  return sizes;
}

class NcuReader {
 public:
  NcuReader(Input& input, Recording& recording)
      : table_(input.name(), input.reader(),
               {.is_header = is_header, .labels = {"CC", "Host Name"}, .whole_units = {"nsecond", "ns"}}),
        kernel_(table_.column(table_.column("Kernel Name") ? "Kernel Name" : "Function Name")),
        value_(table_.column(table_.column("Average") ? "Average" : "Metric Value")),
        recording_(recording) {}

  std::vector<ProfiledLaunch> read() && {
    const bool row_per_metric = metric_ && value_;
    if (!row_per_metric) find_metric_columns(false);
    while (table_.next()) {
      if (!table_.text(kernel_).empty() && table_.cells().size() > value_.value_or(table_.header().size() / 2)) {
        row_per_metric ? read_metric_row() : read_launch_row();
      } else if (!row_per_metric && table_.text(kernel_).empty() && is_units_row()) {
        find_metric_columns(true);
      } else {
        table_.skip_row();
      }
    }
    recording_.warnings = table_.warnings();
    recording_.warnings.add_count(WarningId::skipped_rows, "left out {} with no number", unreadable_, "reading");
    return std::move(launches_);
  }

 private:
  bool is_units_row() const { return table_.cells().size() > table_.header().size() / 2 && table_.text(id_).empty(); }

  void find_metric_columns(bool from_units_row) {
    columns_.clear();
    tensor_columns_.clear();
    for (std::size_t column = 0; column < table_.header().size(); ++column) {
      std::string_view name = table_.header()[column];
      std::string_view unit = from_units_row ? table_.text(column) : "";
      if (const std::size_t open = name.find(" ["); open != std::string_view::npos) {
        unit = name.substr(open + 2, name.find(']', open) - open - 2);
        name = name.substr(0, open);
      }
      if (const auto reading = find_ncu_metric(name, unit)) columns_.emplace_back(column, *reading);
      if (const auto metric = find_tensor_metric(name)) tensor_columns_.emplace_back(column, *metric);
    }
  }

  ProfiledLaunch& add_launch() {
    if (std::ssize(launches_) == kMostLaunches) {
      throw Error(fmt::format("{} lists more than {} launches, the limit", table_.name(), format_count(kMostLaunches)),
                  "export a summary: ncu --import FILE.ncu-rep --csv --print-summary per-kernel");
    }
    ProfiledLaunch& launch = launches_.emplace_back();
    launch.name = recording_.names.intern(table_.text(kernel_));
    launch.device = recording_.names.intern(table_.text(device_));
    launch.device_name = recording_.names.intern(table_.text(device_name_));
    launch.capability = table_.number(capability_);
    launch.calls = std::clamp<std::int64_t>(table_.integer(invocations_).value_or(1), 1, kMostInvocations);
    const auto grid = parse_dimensions(table_.text(grid_));
    const auto block = parse_dimensions(table_.text(block_));
    if (grid && block) launch.geometry = Geometry{*grid, *block};
    return launch;
  }

  template <typename Metric>
  void read_cell(ProfiledLaunch& launch, const Metric& metric, Column column) {
    const auto value = table_.number(column);
    if (value) launch.metrics.set(metric, *value);
    if (!value && column != grid_ && column != block_) ++unreadable_;
  }

  void read_launch_row() {
    ProfiledLaunch& launch = add_launch();
    for (const auto& [column, reading] : columns_) read_cell(launch, reading, column);
    for (const auto& [column, metric] : tensor_columns_) read_cell(launch, metric, column);
  }

  // A spreadsheet may have sorted the rows, so those of one launch need not be together.
  ProfiledLaunch& launch_of_row() {
    std::string key = std::to_string(recording_.names.intern(table_.text(kernel_)));
    for (const Column column : {id_, process_, device_, grid_, block_}) key.append("\n").append(table_.text(column));
    const auto [entry, added] = places_.try_emplace(std::move(key), launches_.size());
    return added ? add_launch() : launches_[entry->second];
  }

  void read_metric_row() {
    ProfiledLaunch& launch = launch_of_row();
    const std::string_view name = table_.text(metric_);
    if (name == kDeviceName) {
      launch.device_name = recording_.names.intern(table_.text(value_));
    } else if (const auto reading = find_ncu_metric(name, table_.text(unit_))) {
      read_cell(launch, *reading, value_);
    } else if (const auto metric = find_tensor_metric(name)) {
      read_cell(launch, *metric, value_);
    } else if (name.empty()) {
      read_advice(table_.text(advice_), launch.metrics);
    }
  }

  TableReader table_;
  Column kernel_;
  Column value_;
  Column id_ = table_.column("ID");
  Column process_ = table_.column("Process ID");
  Column device_ = table_.column("Device");
  Column device_name_ = table_.column(kDeviceName);
  Column capability_ = table_.column("CC");
  Column grid_ = table_.column("Grid Size");
  Column block_ = table_.column("Block Size");
  Column invocations_ = table_.column("Invocations");
  Column metric_ = table_.column("Metric Name");
  Column unit_ = table_.column("Metric Unit");
  Column advice_ = table_.column("Rule Description");
  std::vector<std::pair<std::size_t, NcuReading>> columns_;
  std::vector<std::pair<std::size_t, TensorMetric>> tensor_columns_;

  Recording& recording_;
  std::vector<ProfiledLaunch> launches_;
  std::int64_t unreadable_ = 0;
  std::unordered_map<std::string, std::size_t> places_;
};

Recording read_csv(Input& input) {
  Recording recording{.kind = SourceKind::kernel_table, .replayed = true};
  add_launches(read_ncu_launches(input, recording), recording);
  if (recording.gpus.empty()) {
    throw Error(input.name() + " lists no kernel launch", "check the kernel filter and launch range given to ncu");
  }
  return recording;
}

bool detect_text(std::string_view head) {
  return contains(head, "==PROF== ") || contains(head, "Section: GPU Speed Of Light") ||
         contains(head, "Section: Command line profiler metrics");
}

// With a long run's progress lines above it, the table can start beyond what detection sees.
Recording read_text(Input& input) {
  if (contains(input.head(), "ERR_NVGPUCTRPERM")) {
    throw Error(input.name() + " says that Nsight Compute was refused access to the counters",
                "run ncu as root, or load the driver with NVreg_RestrictProfilingToAdminUsers=0");
  }
  try {
    return read_csv(input);
  } catch (const Error&) {
    throw Error(input.name() + " is output of Nsight Compute with no CSV table in it",
                "profile again with ncu --csv --page raw --set full COMMAND > profile.csv, "
                "or export a saved report: ncu --import FILE.ncu-rep --csv --page raw > profile.csv");
  }
}

}  // namespace

std::vector<ProfiledLaunch> read_ncu_launches(Input& input, Recording& recording) {
  return NcuReader(input, recording).read();
}

const Format kNcuFormat{"Nsight Compute CSV", has_header<is_header>, read_csv};
const Format kNcuTextFormat{"Nsight Compute CSV", detect_text, read_text};

}  // namespace gpuwhy
