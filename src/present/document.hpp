// A result, laid out once. A document is a headline and named sections, each a list of a few kinds of block. Every
// number in it is already worded, and all of its text is plain, even what came from an input. The writers for the
// terminal, Markdown and the page know only these blocks, and each escapes the text for its own medium.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "analysis/timeline/ledger.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

enum class Tone : std::uint8_t { plain, bold, dim, good, warn, bad, accent };

struct Cell {
  std::string text;
  std::optional<double> value;  // what the page sorts by

  Cell(std::string words = {}, std::optional<double> number = {}) : text(std::move(words)), value(number) {}
  Cell(const char* words) : text(words) {}
};

struct Table {
  enum class Align : std::uint8_t { left, right };
  struct Column {
    std::string title;
    Align align = Align::right;
    bool secondary = false;  // left out where there is only a screen to fill
  };
  struct Row {
    std::vector<Cell> cells;
    std::optional<std::size_t> gpu;  // the place in Report::gpus of the GPU that it stands for
  };

  std::vector<Column> columns;
  std::vector<Row> rows;

  void add(std::vector<Cell> cells, std::optional<std::size_t> gpu = {}) {
    cells.resize(columns.size());
    rows.push_back({std::move(cells), gpu});
  }
  void drop_column(std::size_t index) {
    for (Row& row : rows) row.cells.erase(row.cells.begin() + index);
    columns.erase(columns.begin() + index);
  }
};
inline constexpr Table::Align kLeft = Table::Align::left;

struct Paragraph {
  std::string text;
  Tone tone = Tone::plain;
};

// Small print on the block before it.
struct Note {
  std::string text;
};

// "SM activity 91% (estimated)"
struct Figure {
  std::string label;
  std::string value;
  std::string unit;
};

// A label, and what there is to say of it.
struct Fact {
  std::string label;
  std::vector<std::string> lines;
};

struct LedgerBar {
  std::optional<Line> line;  // none for the slight ones together
  std::string label;
  double share = 0;
  std::string time;
};

// An entry of the plan, which is a change and its reason, or a finding, which is a cause and its fix.
struct RankedItem {
  std::string title;
  std::string_view detail_label;
  std::string detail;
  std::string saving;  // "60-75 ms"; empty for a risk
  std::string about;   // its id, GPU, place and evidence
  std::string caveat;
  std::string brief;  // stands for it where there is no room: "host_sync (4%)"
};

using Block = std::variant<Paragraph, Note, Table, std::vector<Figure>, std::vector<Fact>, std::vector<LedgerBar>,
                           std::vector<RankedItem>>;

struct Section {
  // A terminal has one screen, so it prints only the titles that are `announced`, and nothing `secondary`.
  enum class Standing : std::uint8_t { plain, announced, secondary };

  std::string title;
  std::vector<Block> blocks;  // a section without any is left out
  Standing standing = Standing::plain;
  std::string aside;  // beside the title
  std::string_view id;
};

struct Headline {
  std::string subject;  // "NVIDIA H200 · 10 steps of 144 ms"; may be empty
  std::string verdict;  // "busy 96% of the time, but ..."
};

struct Document {
  Headline headline;
  std::vector<Section> sections;
  Warnings warnings;  // on a terminal they belong on stderr, so that writer leaves them to its caller
};

}  // namespace gpuwhy
