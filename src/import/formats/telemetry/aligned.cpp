// Logs whose columns are lined up with blanks. Each line is rewritten with tabs between its cells for the table reader.
#include <algorithm>

#include "base/text.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/aligned_columns.hpp"
#include "import/formats/telemetry/columns.hpp"
#include "import/formats/telemetry/table.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool is_bracketed_unit(std::string_view word) {
  return word.starts_with('[') && word.ends_with(']') && is_unit(word.substr(1, word.size() - 2));
}

// Whether the word goes on with the cell before it: "171 W", "GPU 0", "0x74b5, 21947", "0.3/ 8.0 GB", "Temp (DieEdge)".
bool continues(std::string_view cell, std::string_view word) {
  constexpr std::string_view kEntities[] = {"GPU", "GPU-I", "GPU-CI", "Switch", "CPU", "CPU-Core", "Link"};
  if (cell.ends_with(',') || cell.ends_with('/') || word.starts_with('(') || is_bracketed_unit(word)) return true;
  if (cell == "Not") return true;  // "Not Active"
  if (cell.starts_with('[') && !cell.ends_with(']')) return true;
  if (is_digit(word[0])) return has_cell(kEntities, cell);
  return is_digit(cell.back()) && parse_quantity(cell) && (is_unit(word) || word.ends_with("/s"));
}

// The second line of a header, or a rule.
bool is_decoration(std::string_view word) {
  constexpr std::string_view kUnitRows[] = {"Idx", "ID", "HH:MM:SS", "YYYYMMDD", "(DID,", "Name"};
  return word.starts_with("===") || word.starts_with("---") || word.starts_with("```") || has_cell(kUnitRows, word);
}

class Retabber {
 public:
  Retabber(std::string name, ReadBytes source) : lines_(std::move(name), std::move(source)) {}

  std::size_t operator()(char* out, std::size_t size) {
    if (taken_ == text_.size()) {
      const std::optional<std::string_view> line = lines_.next();
      if (!line) return 0;
      text_.clear();
      taken_ = 0;
      rewrite(*line);
      if (!lines_.unterminated() || text_.empty()) text_ += '\n';
    }
    const std::size_t count = text_.copy(out, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  void rewrite(std::string_view line) {
    std::string plain;
    if (contains(line, kNoBreakSpace)) {  // copied from a web page
      plain = line;
      for (std::size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != std::string::npos;)
        plain[at] = plain[at + 1] = ' ';
      line = plain;
    }
    splitter_.split(line, ' ');
    Cells words = splitter_.cells();
    const bool is_stamped_header = note_stamp(words);
    if (words.size() <= stamp_words_) return;
    for (const std::string_view word : words.first(stamp_words_)) text_.append(text_.empty() ? "" : " ").append(word);
    if (is_stamped_header) text_ = "timestamp";
    std::size_t cell_start = std::string::npos;
    bool decoration = false;
    for (std::string_view word : words.subspan(stamp_words_)) {
      if (cell_start == std::string::npos && word.starts_with('#')) word.remove_prefix(1);
      if (word.empty()) continue;
      decoration |= cell_start == std::string::npos && is_decoration(word);
      const bool joins = cell_start != std::string::npos && continues(std::string_view(text_).substr(cell_start), word);
      if (!text_.empty()) text_ += joins ? ' ' : '\t';
      if (!joins) cell_start = text_.size();
      text_ += word;
    }
    if (decoration && !is_aligned_header(split(text_, '\t'))) return text_.clear();
    if (stamp_words_ == 0 && !contains(line, "#")) columns_.mend(line, text_);
  }

  // dcgmi prints no times, so people pipe it through `ts`, which stamps the header too.
  bool note_stamp(Cells words) {
    const auto mark = std::ranges::find_if(words, [](std::string_view w) { return w.starts_with('#'); });
    if (mark == words.end()) return false;
    const std::string_view first = *mark == "#" && mark + 1 != words.end() ? mark[1] : mark->substr(1);
    if (!equal_ignoring_case(first, "entity") && !equal_ignoring_case(first, "gpu")) return false;
    stamp_words_ = static_cast<std::size_t>(mark - words.begin());
    return stamp_words_ != 0;
  }

  LineReader lines_;
  CellSplitter splitter_;
  AlignedColumns columns_;
  std::size_t stamp_words_ = 0;
  std::string text_;
  std::size_t taken_ = 0;
};

bool detect_aligned(std::string_view head) {
  LineReader lines("the input", Retabber("the input", read_from(head)));
  CellSplitter splitter;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (splitter.split(*line, '\t') && is_aligned_header(splitter.cells())) return true;
  }
  return false;
}

Recording read_aligned(Input& input) {
  TableReader table(input.name(), Retabber(input.name(), input.reader()), {is_aligned_header, "\t"});
  return read_table(table);
}

}  // namespace

const Format kAlignedLog{"GPU log", detect_aligned, read_aligned};

}  // namespace gpuwhy
