#include "import/formats/telemetry/aligned_columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "import/core/text/number.hpp"
#include "import/formats/telemetry/columns.hpp"

namespace gpuwhy::telemetry {
namespace {

using Parts = std::vector<std::string_view>;

Parts split_at_wide_gaps(std::string_view line) {
  Parts parts;
  for (line = trim(line); !line.empty(); line = trim(line.substr(parts.back().size()))) {
    parts.push_back(line.substr(0, line.find("  ")));
  }
  return parts;
}

std::string with_tabs(const Parts& parts) { return fmt::format("{}", fmt::join(parts, "\t")); }

std::size_t count_unknown(Cells header, Source source) {
  return std::ranges::count_if(header, [&](std::string_view name) { return !find_column(source, name); });
}

std::optional<std::size_t> place_of(Role role, Cells header, Source source) {
  for (std::size_t i = 0; i < header.size(); ++i) {
    if (const std::optional<Column> column = find_column(source, header[i]); column && column->role() == role) return i;
  }
  return std::nullopt;
}

std::optional<Source> source_of_csv(Cells header) {
  const std::optional<Source> source = is_aligned_header(header) ? source_of(header) : std::nullopt;
  return source == Source::nvidia_smi || source == Source::common ? source : std::nullopt;
}

// Makes one part of `count`. They point into one text, in which tabs part them.
void join_parts(Parts& parts, std::size_t first, std::size_t count, std::string& text) {
  for (; count > 1; --count) {
    const auto gap = static_cast<std::size_t>(parts[first].data() - text.data()) + parts[first].size();
    text[gap] = ' ';
    parts[first] = {parts[first].data(), parts[first].size() + 1 + parts[first + 1].size()};
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(first) + 1);
  }
}

bool is_time_of_day(std::string_view word) {
  return word.size() > 2 && is_digit(word[0]) && (word[1] == ':' || word[2] == ':');
}

}  // namespace

bool is_aligned_header(Cells cells) {
  const std::optional<Source> source = source_of(cells);
  if (!source || cells.size() < 2) return false;
  const std::size_t unknown = count_unknown(cells, *source);
  // A sentence may have "GPU" and "power" in it too.
  if (!place_of(Role::index, cells, *source)) return unknown == 0 && source == Source::nvidia_smi;
  return unknown == 0 || (cells.size() - unknown >= 2 && source != Source::common);
}

void AlignedColumns::read_header(std::string_view line, std::string& cells) {
  const Parts by_gaps = split_at_wide_gaps(line);
  const Parts by_words = split(cells, '\t');
  std::optional<Source> source = source_of_csv(by_gaps);
  const bool wide = source && count_unknown(by_gaps, *source) <= count_unknown(by_words, *source);
  if (!wide) source = source_of_csv(by_words);
  if (!source) return;
  const Parts& header = wide ? by_gaps : by_words;
  width_ = header.size();
  has_wide_gaps_ = wide;
  all_known_ = count_unknown(header, *source) == 0;
  name_ = place_of(Role::name, header, *source);
  date_and_time_ = place_of(Role::date, header, *source) ? std::nullopt : place_of(Role::time, header, *source);
  cells = with_tabs(header);
}

// A name takes the words that are left over, if no other column could have them.
void AlignedColumns::join_words(std::string& cells) const {
  constexpr std::size_t kMostNameWords = 12;
  Parts parts = split(cells, '\t');
  if (date_and_time_ && parts.size() > width_) {
    const auto after = static_cast<std::ptrdiff_t>(*date_and_time_) + 1;
    const bool name_first = name_ && name_ < date_and_time_;
    const auto end = name_first ? parts.end() : parts.begin() + after + 1;
    const auto time = std::find_if(parts.begin() + after, end, is_time_of_day);
    if (time != end) join_parts(parts, static_cast<std::size_t>(time - parts.begin()) - 1, 2, cells);
  }
  if (name_ && all_known_ && parts.size() > width_ && parts.size() - width_ < kMostNameWords) {
    join_parts(parts, *name_, parts.size() - width_ + 1, cells);
  }
}

void AlignedColumns::mend(std::string_view line, std::string& cells) {
  const auto starts_number = [](char before, char c) { return before == '\t' && is_digit(c); };
  if (cells.empty()) return;
  if (!is_digit(cells[0]) && std::ranges::adjacent_find(cells, starts_number) == cells.end()) {
    return read_header(line, cells);
  }
  if (width_ == 0) return;
  if (has_wide_gaps_) {
    // With an empty cell, the words of a name could fill its place.
    if (const Parts parts = split_at_wide_gaps(line); parts.size() == width_ || name_) {
      cells = with_tabs(parts);
      return;
    }
  }
  join_words(cells);
}

}  // namespace gpuwhy::telemetry
