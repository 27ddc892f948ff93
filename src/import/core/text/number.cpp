#include "import/core/text/number.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// The length of a separator that can only group thousands: a space of any width, or the Swiss apostrophe.
std::size_t spacer_length(std::string_view text) {
  for (const std::string_view spacer : {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"}) {
    if (text.starts_with(spacer)) return spacer.size();
  }
  return 0;
}

std::size_t count_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

// Moves the leading digits, points and commas out of `text`, dropping spacers between groups of three.
std::string take_digits(std::string_view& text) {
  std::string digits;
  while (!text.empty()) {
    const bool mark = (text[0] == '.' || text[0] == ',') && count_digits(text.substr(1, 1)) == 1;
    if (is_digit(text[0]) || mark) {
      digits += text[0];
      text.remove_prefix(1);
      continue;
    }
    const std::size_t spacer = spacer_length(text);
    if (spacer == 0 || digits.empty() || count_digits(text.substr(spacer)) != 3) break;
    text.remove_prefix(spacer);
  }
  return digits;
}

bool groups_thousands(std::string_view digits, char separator) {
  const std::size_t first = count_digits(digits);
  if (first == 0 || first > 3 || digits[0] == '0') return false;
  for (digits.remove_prefix(first); !digits.empty(); digits.remove_prefix(4)) {
    if (digits[0] != separator || count_digits(digits.substr(1)) != 3) return false;
  }
  return true;
}

// Rewrites the digits with a decimal point and no separators; false if they are no number, as in a date.
bool normalize(std::string& digits, DecimalMark mark) {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos) return true;
  const char symbol = digits[last];
  const bool alone = digits.find_first_of(".,") == last;
  const bool usual_mark = (symbol == ',') == (mark == DecimalMark::comma);
  if (groups_thousands(digits, symbol) && !(alone && usual_mark)) {
    std::erase(digits, symbol);
    return true;
  }
  const char other = symbol == ',' ? '.' : ',';
  if (!alone && !groups_thousands(std::string_view(digits).substr(0, last), other)) return false;
  std::erase(digits, other);
  std::ranges::replace(digits, ',', '.');
  return true;
}

std::optional<Quantity> parse_general(std::string_view text, DecimalMark mark) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::string digits = take_digits(text);
  if (digits.empty() || !normalize(digits, mark)) return std::nullopt;
  const std::size_t mantissa = digits.size();
  if (text.starts_with('e') || text.starts_with('E')) digits += text.substr(0, 8);
  double value = 0;
  const auto result = fast_float::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (result.ec != std::errc() || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(result.ptr - digits.data()) - mantissa);
  if (!text.starts_with('\'')) text.remove_prefix(spacer_length(text));
  return Quantity{negative ? -value : value, trim(text)};
}

}  // namespace

std::optional<Quantity> parse_quantity(std::string_view text, DecimalMark mark) {
  if (text.empty() || text[0] > '9') return std::nullopt;
  // Nearly every cell is a plain number, alone or before an ASCII unit.
  if (mark == DecimalMark::point && is_digit(text[0])) {
    double value = 0;
    const auto result = fast_float::from_chars(text.data(), text.data() + text.size(), value);
    const std::string_view rest = text.substr(static_cast<std::size_t>(result.ptr - text.data()));
    if (result.ec != std::errc() || !std::isfinite(value)) return std::nullopt;
    if (rest.empty()) return Quantity{value, {}};
    if (rest.size() > 1 && rest[0] == ' ' && (rest[1] > '9' || rest[1] == '%')) return Quantity{value, rest.substr(1)};
  }
  return parse_general(text, mark);
}

std::optional<DecimalMark> proven_mark(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::string digits = take_digits(text);
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string::npos || text.find_first_of(":,.") != std::string_view::npos) return std::nullopt;
  std::string with_point = digits;
  std::string with_comma = digits;
  if (!normalize(with_point, DecimalMark::point) || !normalize(with_comma, DecimalMark::comma)) return std::nullopt;
  if (with_point != with_comma) return std::nullopt;
  const bool has_fraction = contains(with_point, ".");
  return (digits[last] == ',') == has_fraction ? DecimalMark::comma : DecimalMark::point;
}

}  // namespace gpuwhy
