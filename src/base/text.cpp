#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr Character kReplacement{0xFFFD, "\uFFFD"};

// A control character takes the column of whatever is shown in its place.
std::size_t width_of(char32_t code) {
  return code < 0x80 || steers_terminal(code) ? 1 : utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
}

}  // namespace

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos; text.remove_prefix(at + 1)) {
    parts.push_back(text.substr(0, at));
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string shell_line(const std::vector<std::string>& words) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=.,/:@%", {&c, 1});
  };
  std::string line;
  for (const std::string& word : words) {
    const std::vector<std::string_view> parts = split(word, '\'');
    const bool plain = !word.empty() && std::ranges::all_of(word, is_plain);
    line += (line.empty() ? "" : " ") + (plain ? word : '\'' + join({parts.begin(), parts.end()}, R"('\'')") + '\'');
  }
  return line;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

Character take_character(std::string_view& text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const Character character =
      length > 0 ? Character{static_cast<char32_t>(code), text.substr(0, length)} : kReplacement;
  text.remove_prefix(length > 0 ? length : 1);
  return character;
}

bool steers_terminal(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

std::string valid_utf8(std::string_view text) {
  std::string out;
  while (!text.empty()) out += take_character(text).bytes;
  return out;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = take_character(text);
    const bool blank = code == '\n' || code == '\t' || code == '\r';
    out += blank ? " " : steers_terminal(code) ? kReplacement.bytes : bytes;
  }
  return out;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += width_of(take_character(text).code);
  return width;
}

std::string shorten(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  std::size_t end = 0;
  std::string_view rest = text;
  for (std::size_t used = 0; (used += width_of(take_character(rest).code)) < width;) end = text.size() - rest.size();
  return std::string(text.substr(0, end)) + "…";
}

}  // namespace gpuwhy
