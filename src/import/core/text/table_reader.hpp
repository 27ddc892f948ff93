#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/core/text/cells.hpp"
#include "import/core/text/line_reader.hpp"
#include "import/core/text/number.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

struct TableLayout {
  // Tells the header from titles, prompts and program output above it, and finds its repeats.
  std::function<bool(Cells)> is_header;
  std::string_view separators = ",;\t|";  // those to try; ' ' is any run of blanks
  std::vector<std::string> columns;       // names for a table with no header: rows start at the first line that fits
  // Columns such as a version, whose dots are the same in every locale and so say nothing of the decimal mark.
  std::vector<std::string_view> labels;
  // Units whose values are whole, so that "8.992" proves a decimal comma. A unit stands in the cell before its value,
  // or in the first row.
  std::vector<std::string_view> whole_units;
};

// The header in the start of a file, for telling formats apart. Empty if there is none.
std::vector<std::string> find_header(std::string_view head, const TableLayout& layout);

// Streams the rows of a delimited table as people really save it: with any separator, quotes, decimal commas or
// thousands separators, lines above the header, repeated headers, blank rows and a half-written last row.
//
//   TableReader table(name, read, {.is_header = [](Cells cells) { return has_cell(cells, "Kernel Name"); }});
//   const TableReader::Column time = table.column("Duration");
//   while (table.next()) add(table.number(time));
//   recording.warnings.append(table.warnings());
class TableReader {
 public:
  using Column = std::optional<std::size_t>;  // a column that the table lacks reads as empty
  static constexpr std::size_t kMaxColumns = 16384;

  // Reads up to the header. Throws Error if there is none.
  TableReader(std::string name, ReadBytes source, TableLayout layout);

  const std::string& name() const { return lines_.name(); }
  // Columns keep their places if a later header differs; any new ones are added at the end.
  const std::vector<std::string>& header() const { return header_; }
  Column column(std::string_view name) const;  // the first of that name, in any letter case

  const std::vector<std::string>& preamble() const { return preamble_; }  // the first lines above the header

  // Offered each line that needs no mending, before it is split. If it returns true, the row is done with.
  using Shortcut = std::function<bool(std::string_view line, char separator)>;
  bool next(const Shortcut& shortcut = nullptr);
  Cells cells() const { return cells_; }  // valid until `next`; may be fewer or more than the header's
  std::string_view text(Column column) const { return column && *column < cells_.size() ? cells_[*column] : ""; }
  std::optional<Quantity> quantity(Column column) const { return parse_quantity(text(column), mark_); }
  std::optional<double> number(Column column) const;         // the whole cell
  std::optional<std::int64_t> integer(Column column) const;  // exact for plain digits, otherwise rounded
  DecimalMark decimal_mark() const { return mark_; }
  std::int64_t line_number() const { return lines_.line_number(); }
  std::int64_t headers_read() const { return headers_read_; }  // repeats included

  // Counts the current row among those that could not be read.
  void skip_row();
  Warnings warnings() const;

 private:
  void read_header();
  void start_without_header();
  void choose_decimal_mark();
  bool split_row(std::string_view line);
  bool is_row_of_its_own(std::string_view line);
  void adopt_header();
  void reorder_cells();
  bool cut_short();
  void note_last_cell(std::string_view cell);

  LineReader lines_;
  TableLayout layout_;
  CellSplitter splitter_;
  Cells cells_;
  char separator_ = ',';
  bool wrapped_ = false;  // each row is one quoted cell, as a spreadsheet saves text that it did not split
  DecimalMark mark_ = DecimalMark::point;
  std::vector<std::string> header_;
  std::string header_line_;
  std::vector<std::string> preamble_;
  std::int64_t headers_read_ = 1;
  std::vector<std::size_t> places_;  // of the latest header's columns in `header_`; empty while they are the same
  std::vector<std::string_view> reordered_;
  std::string joined_;
  std::optional<std::string_view> held_;  // the line after a row that was cut inside quotes

  std::size_t previous_width_ = 0;
  std::size_t previous_last_length_ = 0;
  bool previous_had_unit_ = false;
  std::int64_t skipped_ = 0;
  std::int64_t first_skipped_line_ = 0;
  Warnings warnings_;
};

}  // namespace gpuwhy
