// The reports of nsys stats --format csv.
#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/timeline/builder.hpp"
#include "import/core/timeline/columns.hpp"
#include "import/core/timeline/kernel_sums.hpp"
#include "import/formats.hpp"

namespace gpuwhy {
namespace {

using Column = TableReader::Column;

constexpr const char* kHowToExport =
    "report the .sqlite file that nsys stats left beside the profile, or make one: "
    "nsys export --type sqlite --output profile.sqlite PROFILE.nsys-rep";

bool is_trace_header(Cells cells) {
  return (has_column(cells, {"Start"}) && has_column(cells, {"Duration"}) && has_column(cells, {"Strm", "GrdX"})) ||
         (has_column(cells, {"Kernel Start"}) && has_column(cells, {"Kernel Dur"}));
}

bool is_summary_header(Cells cells) {
  return has_column(cells, {"Total Time"}) && has_column(cells, {"Instances"}) && !has_column(cells, {"Range"}) &&
         (has_column(cells, {"Name"}) || (has_column(cells, {"Category"}) && has_column(cells, {"Operation"})));
}

bool is_any_header(Cells cells) {
  const bool sums = has_column(cells, {"Total Time", "Total", "Total Proj Time"}) &&
                    has_column(cells, {"Num Calls", "Instances", "Operation", "Range", "Kern Inst"});
  const bool host_trace = has_column(cells, {"Start"}) && has_column(cells, {"Duration"}) && has_column(cells, {"Tid"});
  return sums || host_trace || is_trace_header(cells);
}

// Calls `visit` with each row up to the next report's header: standard output holds several in a row.
template <typename Visit>
void for_each_row(TableReader& table, const Visit& visit) {
  while (table.next()) {
    if (visit()) continue;
    if (is_any_header(table.cells())) return;
    table.skip_row();
  }
}

// "[CUDA memcpy Host-to-Device]", or before 2023 "[CUDA memcpy HtoD]".
std::optional<EventKind> transfer_kind(std::string_view name) {
  const std::string text = lower(name.substr(0, name.starts_with('[') ? name.size() : 0));
  if (text.starts_with("[cuda memset")) return EventKind::memset;
  if (!text.starts_with("[cuda ") || !contains(text, "memcpy")) return std::nullopt;
  if (contains(text, "host-to") || contains(text, "hto")) return EventKind::copy_to_device;
  if (contains(text, "to-host") || contains(text, "toh")) return EventKind::copy_to_host;
  return contains(text, "peer") || contains(text, "ptop") ? EventKind::copy_peer : EventKind::copy_on_device;
}

// Three columns, or one that holds "  64    1    1".
class Extent {
 public:
  Extent(const TableReader& table, std::string_view prefix, std::string_view joined)
      : table_(table), joined_(table.column(joined)) {
    for (int axis = 0; axis < 3; ++axis) axes_[axis] = table.column(std::string(prefix) + "XYZ"[axis]);
  }

  std::array<std::uint32_t, 3> value() const {
    std::array<std::uint32_t, 3> sizes{};
    std::size_t axis = 0;
    if (!joined_) {
      for (const Column column : axes_) sizes[axis++] = to_size(table_.integer(column));
      return sizes;
    }
    for (const std::string_view word : split(table_.text(joined_), ' ')) {
      if (!word.empty() && axis < sizes.size()) sizes[axis++] = std::clamp(parse_number(word).value_or(0), 0.0, 4e9);
    }
    return sizes;
  }

 private:
  const TableReader& table_;
  Column joined_;
  std::array<Column, 3> axes_;
};

// "NVIDIA RTX A4500 (0)", or only the number.
DeviceInfo device_named(std::string_view cell) {
  DeviceInfo device{.name = std::string(cell), .vendor = Vendor::nvidia};
  const std::size_t open = cell.ends_with(')') ? cell.rfind('(') : std::string_view::npos;
  const bool named = open != std::string_view::npos;
  const std::optional<double> index = parse_number(named ? cell.substr(open + 1, cell.size() - open - 2) : cell);
  if (index >= 0 && index < 1e6) {
    device.index = static_cast<int>(*index);
    device.name = named ? trim(cell.substr(0, open)) : "";
  }
  return device;
}

class TraceReader {
 public:
  explicit TraceReader(Input& input) : table_(open_table(input, is_trace_header)) {}

  Recording read() {
    for_each_row(table_, [&] { return add_row(); });
    if (!builder_.has_work()) throw Error(table_.name() + " lists no GPU activity", kHowToExport);
    builder_.recording().warnings = table_.warnings();
    builder_.drop_duplicates();
    builder_.recording().learn_more = fmt::format("For launches, NVTX ranges and CUDA graphs, {}", kHowToExport);
    return builder_.finish([&](ProfilerId id) { return device_named(devices_[id]); });
  }

 private:
  bool add_row() {
    const std::optional<Nanoseconds> start = start_.timestamp();
    const std::optional<Nanoseconds> duration = duration_.value();
    const std::string_view name = table_.text(name_);
    if (!start || !duration || name.empty()) return false;
    GpuEvent event;
    if (const std::optional<EventKind> kind = transfer_kind(name)) {
      const auto pageable = [&](Column column) { return equal_ignoring_case(table_.text(column), "Pageable"); };
      event = builder_.transfer(*kind, bytes_.value(), pageable(source_) || pageable(destination_));
      event.migration = contains(name, "Unified");
    } else {
      event.name = builder_.name(name);
      event.geometry = builder_.geometry({grid_.value(), block_.value(), to_size(table_.integer(registers_)),
                                          to_size(static_shared_.value()) + to_size(dynamic_shared_.value())});
    }
    event.stream = stream_of_row();
    builder_.add_work({.device = devices_.intern(table_.text(device_))}, {start, *start + *duration}, event);
    return true;
  }

  // Each process numbers its own streams, and only the context may tell them apart.
  std::uint32_t stream_of_row() {
    const std::uint32_t stream = to_size(table_.integer(stream_));
    auto& contexts = contexts_[stream];
    const auto place = contexts.try_emplace(to_size(table_.integer(context_)), contexts.size()).first->second;
    return stream == 0 ? 0 : stream + place * kStreamsPerProcess;
  }

  TableReader table_;
  ScaledColumn start_{table_, {"Kernel Start", "Start"}};
  ScaledColumn duration_{table_, {"Kernel Dur", "Duration"}};
  ScaledColumn bytes_{table_, {"Bytes"}};
  ScaledColumn static_shared_{table_, {"StcSMem"}};
  ScaledColumn dynamic_shared_{table_, {"DymSMem"}};
  Extent grid_{table_, "Grd", "GridXYZ"};
  Extent block_{table_, "Blk", "BlockXYZ"};
  Column name_ = find_column(table_, {"Name", "Kernel Name"});
  Column device_ = find_column(table_, {"Device", "DevId"});
  Column stream_ = table_.column("Strm");
  Column context_ = table_.column("Ctx");
  Column registers_ = table_.column("Reg/Trd");
  Column source_ = table_.column("SrcMemKd");
  Column destination_ = table_.column("DstMemKd");
  TimelineBuilder builder_;
  StringPool devices_;
  std::map<std::uint32_t, std::map<std::uint32_t, std::uint32_t>> contexts_;  // of each stream number, counted from 0
};

Recording read_summary(Input& input) {
  TableReader table = open_table(input, is_summary_header);
  const ScaledColumn time(table, {"Total Time"});
  const Column calls = table.column("Instances");
  const Column category = table.column("Category");
  const Column name = find_column(table, {"Name", "Operation"});
  const Extent grid(table, "Grd", "GridXYZ");
  const Extent block(table, "Blk", "BlockXYZ");
  KernelSums sums(Vendor::nvidia);
  for_each_row(table, [&] {
    if (category && !equal_ignoring_case(table.text(category), "CUDA_KERNEL")) return time.value().has_value();
    return sums.add(table.text(name), table.integer(calls), time.value(), {grid.value(), block.value()});
  });
  if (sums.empty()) throw Error(input.name() + " lists no GPU kernel", kHowToExport);
  return sums.finish(table.warnings(), fmt::format("A summary hides idle time. For the ledger, {}", kHowToExport));
}

bool is_terminal_report(std::string_view head) {
  return contains(head, "Total Time (ns)  Instances") || contains(head, "Total Time (ns)  Num Calls") ||
         contains(head, "Duration (ns)  CorrId");
}

bool is_other_report(std::string_view head) { return has_header<is_any_header>(head) || is_terminal_report(head); }

Recording refuse_other(Input& input) {
  throw Error(input.name() + (is_terminal_report(input.head())
                                  ? " is nsys stats output laid out for a terminal, which cuts kernel names short"
                                  : " is an nsys stats report of host calls, ranges or copies, with no GPU kernels"),
              kHowToExport);
}

}  // namespace

constinit const Format kNsysTraceFormat{"nsys stats GPU trace", has_header<is_trace_header>, read_with<TraceReader>};
constinit const Format kNsysSummaryFormat{"nsys stats kernel summary", has_header<is_summary_header>, read_summary};
constinit const Format kNsysOtherFormat{"nsys stats report", is_other_report, refuse_other};

}  // namespace gpuwhy
