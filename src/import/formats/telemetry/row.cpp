#include "import/formats/telemetry/row.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kLongestText = 256;
constexpr int kMostIndex = 1'000'000;

bool is_missing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"n/a",  "na",      "#n/a", "-",    "nan",          "none",
                                         "null", "unknown", "err!", "+inf", "not supported"};
  return cell.empty() || (cell.starts_with('[') && cell.ends_with(']')) || contains(cell, "deprecated") ||
         cell.starts_with("N/A (") || has_cell(kWords, cell);
}

// DCGM marks a missing value with one of the top 16 numbers of its type; amd-smi with all ones.
bool is_sentinel(double number, Dimension dimension) {
  const bool small = dimension == Dimension::share || dimension == Dimension::temperature;
  return number >= 0x1p63 - 2048 || (number >= 0x1p47 && number < 0x1p47 + 16) ||
         (number >= 0x7ffffff0 && number <= 0x7fffffff) || number == 0xffffffff || (small && number == 0xffff);
}

// Dividing keeps 35% exactly 0.35.
double scaled(double number, double scale) { return scale == 0.01 ? number / 100 : number * scale; }

// Assigning takes twice as long, as it allows for a cell inside the text.
void replace(std::string& text, std::string_view cell) {
  text.clear();
  text.append(cell);
}

std::optional<int> whole_number(std::string_view text) {
  const std::optional<double> number = parse_number(trim(text));
  const bool fits = number && *number >= 0 && *number < kMostIndex && *number == std::floor(*number);
  return fits ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

}  // namespace

void Identity::write_board_key(std::string& key) const {
  // The host may be the exporter's pod, which changes when it restarts. Masked UUIDs are all alike.
  key = uuid.empty() ? host : uuid;
  key.append(1, '\n').append(index ? std::to_string(*index) : pci.empty() && uuid.empty() ? name : pci);
}

void Row::clear() {
#pragma GCC unroll 8
  for (std::string* text : {&who.host, &who.uuid, &who.pci, &who.name, &who.mig_id, &date_text, &time_text}) {
    text->clear();
  }
  who.index = xid = partition = std::nullopt;
  free_memory_ = reserved_memory_ = std::nullopt;
  elapsed = reading.time = std::nullopt;
#pragma GCC unroll 64
  for (std::optional<double>& value : reading.values) value = std::optional<double>();
  text_ranks_ = {};
  foreign = remap_failed = has_values_ = false;
  failure = {};
  recovery.reset();
  xid_counts.clear();
  clock_events = 0;
  unreadable = unknown_errors_ = 0;
}

bool Row::set_line(std::span<const std::optional<Column>> columns, std::string_view line, char separator) {
  for (const std::optional<Column>& column : columns) {
    if (line.starts_with(' ')) line.remove_prefix(1);
    if (!column || column->role() != Role::metric || !take_plain(*column, line, separator)) {
      const std::string_view cell = line.substr(0, line.find(separator));
      if (!cell.empty() && (cell.front() <= '#' || cell.back() <= ' ')) return false;  // blanks, quotes or a comment
      if (column) column->holds_text() ? set_text(*column, cell, DecimalMark::point) : set(*column, cell);
      line.remove_prefix(cell.size());
    }
    if (line.empty()) return &column == &columns.back();
    line.remove_prefix(1);
  }
  return false;
}

// A number alone or before its usual unit, up to the separator.
[[gnu::always_inline]] inline bool Row::take_plain(const Column& column, std::string_view& line, char separator) {
  std::string_view rest = line;
  double number = 0;
  if (!take_plain_number(rest, number)) return false;
  if (rest.starts_with(' ') && rest.size() > column.unit.size()) {
    for (std::size_t i = 0; i < column.unit.size(); ++i) {
      if (rest[i + 1] != column.unit[i]) return false;
    }
    rest.remove_prefix(column.unit.size() + 1);
  }
  const double value = scaled(number, column.scale);
  if ((!rest.empty() && rest[0] != separator) || value > column.highest) return false;
  keep(column, value);
  line = rest;
  return true;
}

inline void Row::keep(const Column& column, double value) {
  const auto metric = static_cast<std::size_t>(column.meaning.metric);
  has_values_ = true;
  if (reading.values[metric] && metric_ranks_[metric] <= column.rank) return;
  reading.values[metric] = value;
  metric_ranks_[metric] = column.rank;
}

void Row::set(const Column& column, std::string_view cell, DecimalMark mark) {
  if (column.holds_text()) return set_text(column, cell, mark);
  if (column.dimension == Dimension::none || column.role() == Role::throttle_flag) {
    if (set_word(column, cell)) return;
  }
  if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
  std::optional<Quantity> read = parse_quantity(cell, mark);
  if (!read) return note_failure(cell) || note_unknown_error(cell) || is_missing(cell) ? void() : note_unreadable(cell);
  if (column.role() == Role::used_of_total && read->unit.starts_with('/')) {
    Column total = column;
    total.meaning = Metric::memory_total_bytes;
    const std::string_view rest = trim(read->unit.substr(1));
    set(total, rest, mark);
    read->unit = parse_quantity(rest, mark).value_or(Quantity{}).unit;
  }
  const std::optional<double> scale = read->unit.empty() ? std::nullopt : scale_of(read->unit, column.dimension);
  if ((!scale && !read->unit.empty()) || !store(column, read->value, scale)) note_unreadable(cell);
}

void Row::set(const Column& column, double number) {
  if (column.holds_text()) return set_text(column, fmt::format("{}", number), DecimalMark::point);
  if (std::isfinite(number) && !store(column, number, std::nullopt)) note_unreadable(fmt::format("{}", number));
}

bool Row::set_word(const Column& column, std::string_view cell) {
  if (column.role() == Role::unused) return true;
  if (column.role() >= Role::remap_failure && column.role() <= Role::recovery_flag) return set_sign(column, cell);
  if (column.role() == Role::throttle_flag) {
    const bool active = equal_ignoring_case(cell, "active");
    if (!active && !equal_ignoring_case(cell, "not active")) return false;
    raise_flag(column, active);
    return true;
  }
  if (cell.size() < 3 || cell[0] != '0' || (cell[1] != 'x' && cell[1] != 'X')) return false;
  cell.remove_prefix(2);
  const std::optional<std::uint32_t> mask = take_integer<std::uint32_t>(cell, 16);
  return mask && cell.empty() && store(column, *mask, std::nullopt);
}

bool Row::store(const Column& column, double number, std::optional<double> stated_scale) {
  if (column.role() == Role::unused || (number >= 0xffff && is_sentinel(number, column.dimension))) return true;
  const Metric metric = column.meaning.metric;
  double value = scaled(number, stated_scale.value_or(column.scale));
  if (!plausible(metric, value)) {
    // Scripts that ask NVML for memory get bytes, and often say no unit.
    const bool bytes = column.dimension == Dimension::memory && !stated_scale && !column.unit_stated;
    if (!bytes || !plausible(metric, number)) return false;
    value = number;
  }
  has_values_ = true;
  if (column.role() == Role::free_memory) {
    free_memory_ = value;
  } else if (column.role() == Role::reserved_memory) {
    reserved_memory_ = value;
  } else if (column.role() == Role::throttle_flag) {
    raise_flag(column, value >= 0.5);
    if (metric != Metric::throttle_reasons) keep(column, value);
  } else if (column.role() == Role::part) {
    reading[metric] = reading[metric].value_or(0) + value;
  } else if (column.role() >= Role::remap_failure) {
    return store_sign(column, value);
  } else {
    keep(column, column.role() == Role::complement ? 1 - value : value);
  }
  return true;
}

void Row::raise_flag(const Column& column, bool active) {
  std::optional<double>& mask = reading[Metric::throttle_reasons];
  mask = static_cast<double>(static_cast<std::uint64_t>(mask.value_or(0)) | (active ? column.meaning.flag : 0));
  metric_ranks_[static_cast<std::size_t>(Metric::throttle_reasons)] = column.rank;
  has_values_ = true;
}

inline bool Row::outranks(const Column& column) {
  int& rank = text_ranks_[text_place(column.role())];
  if (rank != 0 && rank <= column.rank) return false;
  rank = column.rank;
  return true;
}

void Row::set_text(const Column& column, std::string_view cell, DecimalMark mark) {
  cell = cell.substr(0, kLongestText);
  // rocm-smi gives a hexadecimal id where it has no name.
  const bool says_nothing =
      cell.empty() || ((cell.size() < 8 || cell[0] == '[') && !is_digit(cell[0]) && is_missing(cell));
  if (says_nothing || cell.starts_with("0x") || !outranks(column)) return;
  switch (column.role()) {
    case Role::time:
      replace(time_text, cell);
      if (!column.unit_stated) return;
      [[fallthrough]];
    case Role::elapsed:
      if (const std::optional<Quantity> read = parse_quantity(cell, mark); read && read->unit.empty()) {
        const double seconds = read->value * column.scale;
        if (seconds < 0 || seconds >= 1e9) return;
        elapsed = std::llround(seconds * kSecond);
        if (column.role() == Role::time) time_text.clear();
      }
      return;
    case Role::index:
      return set_index(cell);
    case Role::date:
      date_text = cell;
      return;
    case Role::uuid:
      replace(who.uuid, cell);
      return;
    case Role::pci:
      replace(who.pci, cell);
      return;
    case Role::name:
      replace(who.name, cell);
      return;
    case Role::host:
      replace(who.host, cell);
      return;
    case Role::mig_id:
      who.mig_id = cell;
      return;
    case Role::partition:  // "3", or rocm-smi's "NPS1, CPX, 3"
      partition = whole_number(cell.substr(cell.rfind(',') + 1));
      return;
    default:
      return;
  }
}

// "0", "card0", "GPU 0", "GPU-I 3", a UUID, or a name.
void Row::set_index(std::string_view cell) {
  if (cell.size() == 1 && is_digit(cell[0])) {
    who.index = cell[0] - '0';
    return;
  }
  if ((who.index = whole_number(cell))) return;
  const std::size_t digits = std::min(cell.find_first_of("0123456789"), cell.size());
  const std::string_view kind = trim(cell.substr(0, digits));
  const std::optional<int> number = whole_number(cell.substr(digits));
  constexpr std::string_view kGpus[] = {"gpu", "gpu-", "gpu_", "card", "nvidia", "cuda:"};
  constexpr std::string_view kOthers[] = {"gpu-ci", "switch", "cpu", "cpu-core", "link", "system"};
  if (number && has_cell(kGpus, kind)) {
    who.index = number;
  } else if (number && equal_ignoring_case(kind, "gpu-i")) {
    who.mig_id = std::to_string(*number);
  } else if (has_cell(kOthers, kind)) {
    foreign = true;
  } else if (std::string& text = cell.starts_with("GPU-") ? who.uuid : who.name; text.empty()) {
    text = cell;
  }
}

void Row::complete() {
  if (unknown_errors_ != 0) weigh_unknown_errors();
  if (!free_memory_) return;
  std::optional<double>& used = reading[Metric::memory_used_bytes];
  std::optional<double>& total = reading[Metric::memory_total_bytes];
  const double rest = *free_memory_ + reserved_memory_.value_or(0);
  if (used && !total) total = *used + rest;
  if (!used && total >= rest) used = *total - rest;
}

void Row::note_unreadable(std::string_view cell) {
  if (unreadable++ == 0) first_unreadable = cell.substr(0, kLongestText);
}

}  // namespace gpuwhy::telemetry
