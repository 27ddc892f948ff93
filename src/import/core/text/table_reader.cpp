#include "import/core/text/table_reader.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr int kMaxLinesPerRow = 64;
constexpr std::size_t kMaxPreambleLines = 64;
constexpr std::size_t kMaxPreambleWidth = 256;

bool starts_with_digit(std::string_view cell) { return !cell.empty() && is_digit(cell.front()); }

bool is_quoted(std::string_view line) { return line.size() > 1 && line.front() == '"' && line.back() == '"'; }

std::string_view unwrap(std::string_view line) { return is_quoted(line) ? line.substr(1, line.size() - 2) : line; }

// The separator that gives the line most cells, among those under which `fits` accepts them.
std::optional<char> best_separator(std::string_view line, std::string_view separators,
                                   const std::function<bool(Cells)>& fits) {
  CellSplitter splitter;
  std::optional<char> best;
  std::size_t most = 0;
  for (const char separator : separators) {
    if (!splitter.split(line, separator)) continue;
    const Cells cells = splitter.cells();
    if (cells.size() <= most || cells.size() > TableReader::kMaxColumns || !fits(cells)) continue;
    best = separator;
    most = cells.size();
  }
  return best;
}

struct HeaderLine {
  char separator = ',';
  bool wrapped = false;
  std::vector<std::string> names;
};

std::optional<HeaderLine> match_header(std::string_view line, const TableLayout& layout) {
  for (const bool wrapped : {false, true}) {
    if (wrapped && (!is_quoted(line) || contains(unwrap(line), "\""))) break;
    const std::string_view row = wrapped ? unwrap(line) : line;
    if (const std::optional<char> separator = best_separator(row, layout.separators, layout.is_header)) {
      CellSplitter splitter;
      splitter.split(row, *separator);
      return HeaderLine{*separator, wrapped, {splitter.cells().begin(), splitter.cells().end()}};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> find_header(std::string_view head, const TableLayout& layout) {
  LineReader lines("the input", read_from(head.substr(0, LineReader::kMaxLine / 2)));
  while (const std::optional<std::string_view> line = lines.next()) {
    if (std::optional<HeaderLine> header = match_header(*line, layout)) return std::move(header->names);
  }
  return {};
}

TableReader::TableReader(std::string name, ReadBytes source, TableLayout layout)
    : lines_(std::move(name), std::move(source)), layout_(std::move(layout)) {
  layout_.columns.empty() ? read_header() : start_without_header();
  choose_decimal_mark();
}

void TableReader::read_header() {
  while (const std::optional<std::string_view> line = lines_.next()) {
    std::optional<HeaderLine> header = match_header(*line, layout_);
    if (!header && preamble_.size() < kMaxPreambleLines) preamble_.emplace_back(line->substr(0, kMaxPreambleWidth));
    if (!header) continue;
    separator_ = header->separator;
    wrapped_ = header->wrapped;
    header_ = std::move(header->names);
    header_line_ = *line;
    return;
  }
  throw Error(lines_.name() + " has no header row", "save it again with the line that names the columns");
}

void TableReader::start_without_header() {
  header_ = layout_.columns;
  const auto fits = [&](Cells cells) {
    return cells.size() == header_.size() && std::ranges::any_of(cells, starts_with_digit);
  };
  LineReader ahead(lines_.name(), read_from(lines_.lookahead()));
  while (const std::optional<std::string_view> line = ahead.next()) {
    const std::optional<char> separator = best_separator(*line, layout_.separators, fits);
    if (!separator) continue;
    separator_ = *separator;
    for (std::int64_t above = ahead.line_number() - 1; above > 0; --above) lines_.next();
    return;
  }
  throw Error(fmt::format("no row of {} has the {} named", lines_.name(),
                          format_count(static_cast<std::int64_t>(header_.size()), "column")),
              "name every column, in the order of the file");
}

// The first rows decide. Where they prove nothing, semicolons imply decimal commas, as spreadsheets pair them.
void TableReader::choose_decimal_mark() {
  std::int64_t comma_lead = 0;
  std::string doubtful;
  bool grouped_by_points = false;
  std::vector<std::string> first_row;
  LineReader ahead(lines_.name(), read_from(lines_.lookahead()));
  for (std::optional<std::string_view> line; (line = ahead.next()) && !ahead.unterminated();) {
    splitter_.split(wrapped_ ? unwrap(*line) : *line, separator_);
    if (first_row.empty()) first_row.assign(splitter_.cells().begin(), splitter_.cells().end());
    for (std::size_t i = 0; i < splitter_.cells().size(); ++i) {
      const std::string_view cell = splitter_.cells()[i];
      if (!starts_with_digit(cell) || cell.find_first_of(".,") == std::string_view::npos) continue;
      if (i < header_.size() && has_cell(layout_.labels, header_[i])) continue;
      if (const std::optional<DecimalMark> mark = proven_mark(cell)) {
        comma_lead += mark == DecimalMark::comma ? 1 : -1;
      } else if (const std::optional<Quantity> read = parse_quantity(cell); read) {
        if (read->value == parse_quantity(cell, DecimalMark::comma).value_or(*read).value) continue;
        if (doubtful.empty()) doubtful = cell;
        const bool whole = (i > 0 && has_cell(layout_.whole_units, splitter_.cells()[i - 1])) ||
                           (i < first_row.size() && has_cell(layout_.whole_units, first_row[i]));
        grouped_by_points |= whole && contains(cell, ".");
      }
    }
  }
  if (comma_lead == 0 && grouped_by_points) comma_lead = 1;
  // A tool that quotes its numbers can write them in any locale, whatever the separator.
  const bool any_locale =
      (separator_ != ',' && separator_ != ' ') || (!layout_.whole_units.empty() && contains(doubtful, "."));
  const bool guess = comma_lead == 0 && any_locale && !doubtful.empty();
  if (comma_lead > 0 || (guess && separator_ == ';' && contains(doubtful, ","))) mark_ = DecimalMark::comma;
  if (!guess) return;
  warnings_.add(WarningId::ambiguous_values,
                "the decimal mark is ambiguous: \"{}\" was read as {}; if that is wrong, save the file "
                "without thousands separators",
                shorten(doubtful, 40), parse_quantity(doubtful, mark_)->value);
}

TableReader::Column TableReader::column(std::string_view name) const {
  for (std::size_t i = 0; i < header_.size(); ++i) {
    if (equal_ignoring_case(header_[i], name)) return i;
  }
  return std::nullopt;
}

bool TableReader::next(const Shortcut& shortcut) {
  while (const std::optional<std::string_view> line = held_ ? std::exchange(held_, std::nullopt) : lines_.next()) {
    if (line->empty()) continue;
    if (*line == header_line_) {
      ++headers_read_;
      continue;
    }
    const bool as_written = !wrapped_ && places_.empty() && mark_ == DecimalMark::point && separator_ != ' ';
    if (shortcut && as_written && !lines_.unterminated() && shortcut(*line, separator_)) {
      previous_width_ = header_.size();
      note_last_cell(trim(line->substr(line->rfind(separator_) + 1)));
      continue;
    }
    const bool closed = split_row(wrapped_ ? unwrap(*line) : *line);
    if (held_) continue;
    cells_ = splitter_.cells();
    if (closed && std::ranges::all_of(cells_, [](std::string_view cell) { return cell.empty(); })) continue;
    if (lines_.unterminated() && (!closed || cut_short())) {
      warnings_.add(WarningId::cut_off, "left out line {}, the last, which was only half written", line_number());
    } else if (!closed || cells_.size() > kMaxColumns || (cells_.size() == 1 && header_.size() > 1)) {
      skip_row();
    } else if (std::ranges::none_of(cells_, starts_with_digit) && layout_.is_header(cells_)) {
      adopt_header();
    } else {
      previous_width_ = cells_.size();
      note_last_cell(cells_.back());
      if (!places_.empty()) reorder_cells();
      return true;
    }
  }
  cells_ = {};
  return false;
}

void TableReader::note_last_cell(std::string_view cell) {
  previous_last_length_ = cell.size();
  previous_had_unit_ = starts_with_digit(cell) && !is_digit(cell.back());
}

// The rest of a quoted cell has an odd number of quotes, or is not as wide as a row.
bool TableReader::is_row_of_its_own(std::string_view line) {
  if (std::ranges::count(line, '"') % 2 != 0 || !splitter_.split(line, separator_)) return false;
  const std::size_t width = splitter_.cells().size();
  return width > 1 &&
         (width == header_.size() || width == previous_width_ || (line.starts_with('"') && 2 * width > header_.size()));
}

// A quoted cell may hold line breaks. If a whole row follows instead, this one was cut: it is counted, and that held.
bool TableReader::split_row(std::string_view line) {
  if (splitter_.split(line, separator_)) return true;
  joined_ = line;
  for (int count = 1; count < kMaxLinesPerRow && joined_.size() < LineReader::kMaxLine; ++count) {
    const std::optional<std::string_view> more = lines_.next();
    if (!more) break;
    if (is_row_of_its_own(wrapped_ ? unwrap(*more) : *more)) {
      if (skipped_++ == 0) first_skipped_line_ = line_number() - count;
      held_ = more;
      return false;
    }
    joined_.append("\n").append(*more);
    if (splitter_.split(joined_, separator_)) return true;
  }
  splitter_.split(joined_, separator_);
  return false;
}

// A last row with no line ending may be whole or cut. The row before tells which, unless it ends in a bare number.
bool TableReader::cut_short() {
  if (cells_.size() != previous_width_) return cells_.size() < previous_width_;
  const std::string_view last = cells_.back();
  if (last.size() >= previous_last_length_) return false;
  if (last.empty() || (previous_had_unit_ && is_digit(last.back()))) return true;
  if (starts_with_digit(last) && is_digit(last.back())) {
    warnings_.add(WarningId::cut_off,
                  "line {}, the last, has no line ending: its last value, {}, may have been cut short", line_number(),
                  shorten(last, 40));
  }
  return false;
}

void TableReader::adopt_header() {
  std::unordered_map<std::string, std::vector<std::size_t>> free_places;
  for (std::size_t i = header_.size(); i-- > 0;) free_places[lower(header_[i])].push_back(i);
  places_.clear();
  for (const std::string_view name : cells_) {
    std::vector<std::size_t>& places = free_places[lower(name)];
    places_.push_back(places.empty() ? header_.size() : places.back());
    places.empty() ? static_cast<void>(header_.emplace_back(name)) : places.pop_back();
  }
  if (header_.size() > kMaxColumns) {
    throw Error(fmt::format("{} has more than {} columns", lines_.name(), kMaxColumns), "split it at its headers");
  }
  header_line_.clear();
  ++headers_read_;
  previous_width_ = cells_.size();
  if (places_.size() == header_.size() && std::ranges::is_sorted(places_)) places_.clear();
}

void TableReader::reorder_cells() {
  // A row of another width than its header is left as wide or narrow, so that callers can tell.
  reordered_.assign(header_.size(), {});
  for (std::size_t i = 0; i < std::min(cells_.size(), places_.size()); ++i) reordered_[places_[i]] = cells_[i];
  if (cells_.size() > places_.size()) reordered_.push_back(cells_.back());
  if (cells_.size() < places_.size()) reordered_.pop_back();
  cells_ = reordered_;
}

std::optional<double> TableReader::number(Column column) const {
  const std::optional<Quantity> read = quantity(column);
  return read && read->unit.empty() ? std::optional(read->value) : std::nullopt;
}

std::optional<std::int64_t> TableReader::integer(Column column) const {
  std::string_view cell = text(column);
  if (const auto exact = take_integer<std::int64_t>(cell); exact && cell.empty()) return exact;
  const std::optional<double> value = number(column);
  return value && std::abs(*value) < 0x1p62 ? std::optional<std::int64_t>(std::llround(*value)) : std::nullopt;
}

void TableReader::skip_row() {
  if (skipped_++ == 0) first_skipped_line_ = line_number();
}

Warnings TableReader::warnings() const {
  Warnings warnings = warnings_;
  if (skipped_ != 0) {
    warnings.add(WarningId::skipped_rows, "skipped {} that did not fit the table, the first on line {}",
                 format_count(skipped_, "row"), first_skipped_line_);
  }
  return warnings;
}

}  // namespace gpuwhy
