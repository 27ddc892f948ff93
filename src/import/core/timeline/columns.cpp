#include "import/core/timeline/columns.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/timeline/tables.hpp"

namespace gpuwhy {
namespace {

constexpr std::pair<std::string_view, double> kUnits[] = {
    {"", 1},     {"ns", 1},     {"nsec", 1},     {"us", 1e3},     {"usec", 1e3},   {"µs", 1e3}, {"μs", 1e3},
    {"ms", 1e6}, {"msec", 1e6}, {"s", 1e9},      {"sec", 1e9},    {"b", 1},        {"kb", 1e3}, {"mb", 1e6},
    {"gb", 1e9}, {"bytes", 1},  {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30},
};

bool is_named(std::string_view cell, std::string_view name) {
  const auto plain = [](unsigned char c) { return c == '_' ? ' ' : std::tolower(c); };
  cell = trim(cell.substr(0, cell.find('(')));
  return std::equal(cell.begin(), cell.end(), name.begin(), name.end(),
                    [&](char a, char b) { return plain(a) == plain(b); });
}

std::string_view unit_of(std::string_view cell) {
  const std::size_t open = cell.find('(');
  return open == std::string_view::npos ? "" : trim(cell.substr(open + 1, cell.find(')', open) - open - 1));
}

// What the last digit of "1.55015E+15" is worth; 0 for a number written in full.
double resolution_of(std::string_view cell) {
  const auto is_e = [](char c) { return c == 'e' || c == 'E'; };
  const std::size_t e = std::ranges::find_if(cell, is_e) - cell.begin();
  if (e == cell.size()) return 0;
  const std::string_view exponent = cell.substr(e + (cell.substr(e + 1).starts_with('+') ? 2 : 1));
  const auto digits = std::count_if(cell.begin(), cell.begin() + e, is_digit);
  return std::pow(10.0, parse_number(exponent).value_or(0) - static_cast<double>(digits - 1));
}

}  // namespace

bool has_column(Cells header, ColumnNames names) {
  return std::find_first_of(header.begin(), header.end(), names.begin(), names.end(), is_named) != header.end();
}

TableReader::Column find_column(const TableReader& table, ColumnNames names) {
  for (const std::string_view name : names) {
    for (std::size_t i = 0; i < table.header().size(); ++i) {
      if (is_named(table.header()[i], name)) return i;
    }
  }
  return std::nullopt;
}

TableReader open_table(Input& input, bool (*is_header)(Cells)) {
  return TableReader(input.name(), input.reader(), {.is_header = is_header});
}

ScaledColumn::ScaledColumn(const TableReader& table, ColumnNames names)
    : table_(&table), column_(find_column(table, names)) {
  if (!column_) return;
  const std::string& cell = table.header()[*column_];
  for (const auto& [unit, scale] : kUnits) {
    scale_ = scale;
    if (equal_ignoring_case(unit, unit_of(cell))) return;
  }
  throw Error(fmt::format("{} has a column in an unknown unit: {}", table.name(), shorten(cell, 40)),
              "export it again with the profiler's default units");
}

std::optional<std::int64_t> ScaledColumn::value() const {
  if (scale_ == 1) {
    const std::optional<std::int64_t> exact = table_->integer(column_);
    return exact > -kMaxTime && exact < kMaxTime ? exact : std::nullopt;
  }
  const std::optional<double> number = table_->number(column_);
  if (!number || std::abs(*number * scale_) >= static_cast<double>(kMaxTime)) return std::nullopt;
  return std::llround(*number * scale_);
}

std::optional<Nanoseconds> ScaledColumn::timestamp() const {
  const std::optional<Nanoseconds> time = value();
  if (time && resolution_of(table_->text(column_)) * scale_ > kMicrosecond) {
    throw Error(fmt::format("{} has a rounded timestamp on line {}: {}", table_->name(), table_->line_number(),
                            shorten(table_->text(column_), 40)),
                "a spreadsheet drops those digits on saving: give the file that the profiler wrote");
  }
  return time;
}

}  // namespace gpuwhy
