#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

inline constexpr std::size_t kNowhere = std::string_view::npos;

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }
inline std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string lower(std::string_view text);  // ASCII only
std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A command as a shell would read it back.
std::string shell_line(const std::vector<std::string>& words);

// A finite number that fills the whole text, whatever the locale.
std::optional<double> parse_number(std::string_view text);

struct Character {
  char32_t code = 0;
  std::string_view bytes;
};
// Moves the first character out of a text that is not empty. A byte that is not valid UTF-8 gives U+FFFD.
Character take_character(std::string_view& text);
// A control character, or one that changes the direction of the text after it.
bool steers_terminal(char32_t code);

// Replaces each byte that is not valid UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view text);
// The same, and replaces the characters that steer a terminal.
std::string printable(std::string_view text);
// Columns on a terminal, where a Chinese character takes two and a combining accent none.
std::size_t display_width(std::string_view text);
// At most `width` columns, ending in an ellipsis where it was cut.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace gpuwhy
