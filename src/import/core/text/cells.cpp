#include "import/core/text/cells.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view skip_blanks(std::string_view text, char separator) {
  while (!text.empty() && is_blank(text.front()) && !(separator == '\t' && text.front() == '\t')) text.remove_prefix(1);
  return text;
}

char fold(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

}  // namespace

bool CellSplitter::split(std::string_view row, char separator) {
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(row.size());  // so that cells which point into it never move
  for (;; row.remove_prefix(1)) {
    row = skip_blanks(row, separator);
    if (separator == ' ') {
      if (row.empty()) return true;
      cells_.emplace_back(row.begin(), std::ranges::find_if(row, is_blank));
      row.remove_prefix(cells_.back().size());
    } else if (row.starts_with('"')) {
      if (!take_quoted(row, separator)) return false;
    } else {
      const std::size_t end = std::min(row.find(separator), row.size());
      std::size_t length = end;
      while (length > 0 && is_blank(row[length - 1])) --length;
      cells_.emplace_back(row.data(), length);
      row.remove_prefix(end);
    }
    if (row.empty()) return true;
  }
}

// A quote that is neither doubled nor at the end of the cell is kept as text: not every writer escapes them.
bool CellSplitter::take_quoted(std::string_view& row, char separator) {
  const std::size_t start = unescaped_.size();
  row.remove_prefix(1);
  for (std::size_t quote = 0; (quote = row.find('"')) != std::string_view::npos;) {
    const std::string_view after = skip_blanks(row.substr(quote + 1), separator);
    if (after.empty() || after.front() == separator) {
      std::string_view cell = row.substr(0, quote);
      if (unescaped_.size() > start) cell = std::string_view(unescaped_.append(cell)).substr(start);
      while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
      cells_.push_back(skip_blanks(cell, ' '));
      row = after;
      return true;
    }
    unescaped_.append(row.substr(0, quote + 1));
    row.remove_prefix(quote + (row[quote + 1] == '"' ? 2 : 1));
  }
  return false;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) { return fold(x) == fold(y); });
}

bool has_cell(Cells cells, std::string_view name) {
  return std::ranges::any_of(cells, [&](std::string_view cell) { return equal_ignoring_case(cell, name); });
}

}  // namespace gpuwhy
