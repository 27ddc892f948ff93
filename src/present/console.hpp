// Building blocks for terminal output. Text from an input must pass through `printable`, as `wrap` and its users do.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "present/document.hpp"

namespace gpuwhy {

struct Console {
  bool colour = false;
  std::size_t width = 100;

  // Colour only on a terminal, and never under NO_COLOR.
  static Console of(std::FILE* stream);
  std::string paint(Tone tone, std::string_view text) const;
};

// `share` of `width` columns, in eighths of a block; not padded.
std::string bar(double share, std::size_t width);
std::string pad_right(std::string_view text, std::size_t width);
std::string pad_left(std::string_view text, std::size_t width);
// Printable lines of at most `width` columns, broken at spaces. A longer word stands alone, uncut.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

// Wrapped to the console's width, each line indented, painted and ended.
std::string paragraph(const Console& console, Tone tone, std::string_view text, std::size_t indent = 0);
// "  label         text", with the text wrapped under itself.
std::string labelled(const Console& console, std::string_view label, std::string_view text);
// Indented by two. If it is wider than the console, the widest left-aligned column is shortened.
std::string render_table(const Table& table, const Console& console);

}  // namespace gpuwhy
