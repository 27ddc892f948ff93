#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/core/text/cells.hpp"

namespace gpuwhy::telemetry {

bool is_aligned_header(Cells cells);

// Finds the cells of a table that was a CSV until `column -t` or a script lined it up with blanks. Its names and times
// have blanks in them too, so only the header can tell where a cell ends. The tools' own tables need none of this.
class AlignedColumns {
 public:
  // Takes a line and its cells as far as its words tell them, with tabs between. Mends those, and where it cannot,
  // leaves a number of cells that does not fit the header.
  void mend(std::string_view line, std::string& cells);

 private:
  void read_header(std::string_view line, std::string& cells);
  void join_words(std::string& cells) const;

  std::size_t width_ = 0;       // 0 without such a header
  bool has_wide_gaps_ = false;  // two blanks or more part the cells
  bool all_known_ = false;
  std::optional<std::size_t> name_;
  std::optional<std::size_t> date_and_time_;
};

}  // namespace gpuwhy::telemetry
