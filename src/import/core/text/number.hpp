// Numbers as programs and spreadsheets of any locale write them.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuwhy {

// Settles what "1,234" and "1.234" mean. Where a number can be read in one way only, it is.
enum class DecimalMark : std::uint8_t { point, comma };

struct Quantity {
  double value = 0;
  std::string_view unit;  // what followed the number, trimmed
};

// The finite number at the start of the text: "85 %", "433,78 W", "1,234,567.8", "1 234", "1.5e+09".
std::optional<Quantity> parse_quantity(std::string_view text, DecimalMark mark = DecimalMark::point);

// The decimal mark that this cell proves, if it proves one: "0,5" and "1.234,5" do, "1,234" does not.
std::optional<DecimalMark> proven_mark(std::string_view text);

// Moves a whole number out of the start of the text, which stays as it is if it has none that fits the type.
template <typename Integer>
std::optional<Integer> take_integer(std::string_view& text, int base = 10) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Moves a number such as "85" or "433.78" out of the text. It is exact, as both sides of its division are.
// For the hottest loop only: it takes at most nine characters, and leaves every other form to parse_quantity. On the
// cells of an nvidia-smi log it takes 4.6 ns and fast_float 10.5, which would make reading that log a tenth slower.
inline bool take_plain_number(std::string_view& text, double& value) {
  std::uint32_t digits = 0;
  std::uint32_t divisor = 0;
  std::size_t length = 0;
  for (const std::size_t most = std::min<std::size_t>(text.size(), 9); length < most; ++length) {
    if (is_digit(text[length])) {
      digits = digits * 10 + static_cast<std::uint32_t>(text[length] - '0');
      divisor *= 10;
    } else if (text[length] == '.' && divisor == 0 && length != 0) {
      divisor = 1;
    } else {
      break;
    }
  }
  value = divisor == 0 ? digits : static_cast<double>(digits) / divisor;
  text.remove_prefix(length);
  return length != 0;
}

}  // namespace gpuwhy
