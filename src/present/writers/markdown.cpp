#include "present/writers/markdown.hpp"

#include <cctype>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool needs_backslash(std::string_view before, char c, char next) {
  if (c == '_') return before.empty() || !is_word(before.back()) || !is_word(next);
  if (c == ':') return next == '/';
  if (c == '.') return before.size() >= 3 && lower(before.substr(before.size() - 3)) == "www";
  return contains("\\`*[]~$#", {&c, 1});
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += " " + markdown_text(cell) + " |";
  return row + '\n';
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

std::string markdown_table(const TextTable& table) {
  if (table.rows.empty()) return {};
  std::string rule = "|";
  for (const Table::Column& column : table.columns) rule += column.align == Table::Align::left ? ":--|" : "--:|";
  std::string out = '\n' + table_row(table.titles()) + rule + '\n';
  for (const std::vector<std::string>& row : table.rows) out += table_row(row);
  return out;
}

std::string markdown_warnings(const Warnings& warnings) {
  std::string out;
  for (const Warning& warning : warnings) out += fmt::format("- Warning: {}\n", markdown_text(warning.text));
  return out.empty() ? out : '\n' + out;
}

}  // namespace gpuwhy
