#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

using Cells = std::span<const std::string_view>;

// Splits one row into trimmed, unquoted cells. A separator of ' ' stands for any run of blanks.
class CellSplitter {
 public:
  // False if the row ends inside quotes. The cells are valid while `row` is, and until the next call.
  bool split(std::string_view row, char separator);
  Cells cells() const { return cells_; }

 private:
  bool take_quoted(std::string_view& row, char separator);

  std::vector<std::string_view> cells_;
  std::string unescaped_;
};

// Whether any cell is `name`, in any letter case.
bool has_cell(Cells cells, std::string_view name);
bool equal_ignoring_case(std::string_view a, std::string_view b);

}  // namespace gpuwhy
