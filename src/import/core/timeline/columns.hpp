// The columns of a profiler's CSV, whose names and units change between versions.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "import/core/input.hpp"
#include "import/core/text/table_reader.hpp"
#include "model/units.hpp"

namespace gpuwhy {

using ColumnNames = std::initializer_list<std::string_view>;  // the preferred one first

// Names match in any letter case, with spaces for underscores and without their unit: "Start" finds "Start (ns)" and
// "start(sec)".
bool has_column(Cells header, ColumnNames names);
TableReader::Column find_column(const TableReader& table, ColumnNames names);

TableReader open_table(Input& input, bool (*is_header)(Cells));

// For Format::detect.
template <bool (*IsHeader)(Cells)>
bool has_header(std::string_view head) {
  return !find_header(head, {.is_header = IsHeader}).empty();
}

// A column of times or sizes, read in nanoseconds or bytes whatever unit its header states.
class ScaledColumn {
 public:
  // Throws Error for a unit that it does not know.
  ScaledColumn(const TableReader& table, ColumnNames names);

  std::optional<std::int64_t> value() const;
  // The same, but throws Error if a spreadsheet has rounded the digits away.
  std::optional<Nanoseconds> timestamp() const;

 private:
  const TableReader* table_;
  TableReader::Column column_;
  double scale_ = 1;
};

}  // namespace gpuwhy
