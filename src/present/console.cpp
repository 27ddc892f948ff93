#include "present/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kNarrowestColumn = 16;

}  // namespace

Console Console::of(std::FILE* stream) {
  Console console{.width = 120};
  if (isatty(fileno(stream)) == 0) return console;
  console.colour = environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  winsize size{};
  if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
    console.width = std::clamp<std::size_t>(size.ws_col, 60, 160);
  }
  return console;
}

std::string Console::paint(Tone tone, std::string_view text) const {
  constexpr std::array<std::string_view, 7> kCodes{"", "1", "2", "32", "33", "31", "36"};
  if (!colour || tone == Tone::plain || text.empty()) return std::string(text);
  return std::string("\x1b[").append(kCodes[static_cast<std::size_t>(tone)]).append("m").append(text).append("\x1b[0m");
}

std::string bar(double share, std::size_t width) {
  constexpr std::array<std::string_view, 8> kEighths{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  if (!(share > 0)) return {};
  const long eighths = std::lround(std::min(share, 1.0) * 8 * static_cast<double>(width));
  std::string out;
  for (long i = 0; i < eighths / 8; ++i) out += "█";
  return out.append(kEighths[eighths % 8]);
}

std::string pad_right(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, display_width(text)), ' ');
}

std::string pad_left(std::string_view text, std::size_t width) {
  return std::string(width - std::min(width, display_width(text)), ' ').append(text);
}

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
  std::vector<std::string> lines(1);
  const std::string clean = printable(text);
  for (const std::string_view word : split(clean, ' ')) {
    if (!lines.back().empty() && display_width(lines.back()) + 1 + display_width(word) > width) lines.emplace_back();
    if (!lines.back().empty()) lines.back() += ' ';
    lines.back() += word;
  }
  return lines;
}

std::string paragraph(const Console& console, Tone tone, std::string_view text, std::size_t indent) {
  std::string out;
  for (const std::string& line : wrap(text, console.width - indent)) {
    out += std::string(indent, ' ') + console.paint(tone, line) + '\n';
  }
  return out;
}

std::string labelled(const Console& console, std::string_view label, std::string_view text) {
  constexpr std::size_t kLabelWidth = 14;
  std::string out;
  for (const std::string& line : wrap(text, console.width - kLabelWidth - 2)) {
    out += "  " + console.paint(Tone::dim, pad_right(out.empty() ? label : "", kLabelWidth)) + line + '\n';
  }
  return out;
}

std::string render_table(const Table& table, const Console& console) {
  std::vector<Cell> titles;
  std::vector<std::size_t> widths;
  for (const Table::Column& column : table.columns) {
    std::size_t width = display_width(printable(column.title));
    for (const Table::Row& row : table.rows)
      width = std::max(width, display_width(printable(row.cells[widths.size()].text)));
    titles.emplace_back(column.title);
    widths.push_back(width);
  }
  for (auto total = std::accumulate(widths.begin(), widths.end(), 2 * widths.size()); total > console.width; --total) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (table.columns[i].align == kLeft && widths[i] > (widest ? *widest : kNarrowestColumn)) widest = &widths[i];
    }
    if (widest == nullptr) break;
    --*widest;
  }
  const auto line = [&](const std::vector<Cell>& cells) {
    std::string text;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string cell = shorten(printable(cells[i].text), widths[i]);
      text.append("  ").append(table.columns[i].align == kLeft ? pad_right(cell, widths[i])
                                                               : pad_left(cell, widths[i]));
    }
    return text.erase(text.find_last_not_of(' ') + 1);
  };
  std::string out = console.paint(Tone::dim, line(titles)) + '\n';
  for (const Table::Row& row : table.rows) out += line(row.cells) + '\n';
  return out;
}

}  // namespace gpuwhy
