#include <cctype>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/console.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool needs_backslash(std::string_view before, char c, char next) {
  if (c == '_') return before.empty() || !is_word(before.back()) || !is_word(next);
  if (c == ':') return next == '/';
  if (c == '.') return before.size() >= 3 && lower(before.substr(before.size() - 3)) == "www";
  return contains("\\`*[]~$#", {&c, 1});
}

// At the start of a line, these would begin a list or underline a heading.
std::string markdown_line(std::string_view text) {
  const std::string line = markdown_text(trim(text));
  return line.find_first_of("-+=") == 0 ? '\\' + line : line;
}

// Each block starts with a blank line.
struct MarkdownBlock {
  std::string operator()(const Paragraph& block) const {
    return fmt::format("\n{0}{1}{0}\n", block.tone == Tone::bold ? "**" : "", markdown_line(block.text));
  }
  std::string operator()(const Note& note) const { return (*this)(Paragraph{note.text}); }
  std::string operator()(const Table& table) const { return markdown_table(table); }

  std::string operator()(const std::vector<Figure>& figures) const {
    std::string text;
    for (const auto& [label, value, unit] : figures) {
      const std::string figure =
          fmt::format("{} **{}** {}", markdown_text(label), markdown_text(value), markdown_text(unit));
      text.append(text.empty() ? "\n" : " · ").append(trim(figure));
    }
    return text + '\n';
  }

  std::string operator()(const std::vector<Fact>& facts) const {
    std::string text;
    for (const auto& [label, lines] : facts) {
      text += fmt::format("\n- **{}**: {}", markdown_text(label), markdown_text(lines.front()));
      for (std::size_t i = 1; i < lines.size(); ++i) text += "\\\n  " + markdown_line(lines[i]);
    }
    return text + '\n';
  }

  std::string operator()(const std::vector<LedgerBar>& bars) const {
    constexpr std::size_t kBarWidth = 20;
    Table table{{{"ledger", kLeft}, {"share"}, {"time"}, {"", kLeft}}};
    for (const LedgerBar& row : bars)
      table.add({row.label, format_percent(row.share), row.time, bar(row.share, kBarWidth)});
    return markdown_table(table);
  }

  std::string operator()(const std::vector<RankedItem>& items) const {
    std::string text = "\n";
    int number = 0;
    for (const RankedItem& item : items) {
      text += fmt::format("{}. **{}**: {}\n    - {}: {}\n    - {}\n", ++number,
                          item.saving.empty() ? "Risk" : markdown_text(item.saving), markdown_text(item.title),
                          item.detail_label, markdown_text(item.detail), markdown_line(item.about));
      if (!item.caveat.empty()) text += fmt::format("    - Note: {}\n", markdown_text(item.caveat));
    }
    return text;
  }
};

std::string markdown_section(const Section& section) {
  std::string text;
  for (const Block& block : section.blocks) text += std::visit(MarkdownBlock{}, block);
  if (section.title.empty()) return text;
  const std::string title = markdown_text(section.title + (section.aside.empty() ? "" : " (" + section.aside + ")"));
  return section.standing == Section::Standing::secondary
             ? fmt::format("\n<details><summary>{}</summary>\n{}\n</details>\n", title, text)
             : fmt::format("\n#### {}\n{}", title, text);
}

}  // namespace

std::string markdown_text(std::string_view text) {
  const std::string clean = printable(text);
  std::string out;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    const char c = clean[i];
    if (needs_backslash({clean.data(), i}, c, clean[i + 1])) out += '\\';
    out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '|' ? "&#124;" : std::string(1, c);
    // GitHub finds @people and #issues after rendering, so only an invisible word joiner stops it.
    if ((c == '@' || c == '#') && is_word(clean[i + 1])) out += "&#8288;";
  }
  return out;
}

std::string markdown_table(const Table& table) {
  if (table.rows.empty()) return {};
  std::string out = "\n|";
  for (const Table::Column& column : table.columns) out += " " + markdown_text(column.title) + " |";
  out += "\n|";
  for (const Table::Column& column : table.columns) out += column.align == kLeft ? ":--|" : "--:|";
  for (const Table::Row& row : table.rows) {
    out += "\n|";
    for (const Cell& cell : row.cells) out += " " + markdown_text(cell.text) + " |";
  }
  return out + '\n';
}

std::string markdown_warnings(const Warnings& warnings) {
  std::string out;
  for (const Warning& warning : warnings) out += fmt::format("- Warning: {}\n", markdown_text(warning.text));
  return out.empty() ? out : '\n' + out;
}

std::string markdown_of(const Document& document) {
  const auto& [subject, verdict] = document.headline;
  std::string out =
      fmt::format("{}{}\n", kMarkdownStart, markdown_text(subject.empty() ? verdict : subject + ": " + verdict));
  for (const Section& section : document.sections) out += markdown_section(section);
  return out.append(markdown_warnings(document.warnings)).append(kMarkdownEnd);
}

}  // namespace gpuwhy
