#include "import/formats/pytorch/tokens.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "import/core/text/number.hpp"

namespace gpuwhy::pytorch {
namespace {

// Leaves room to add a duration to a start, and to subtract any two times.
constexpr std::uint64_t kMaxNanoseconds = std::uint64_t{1} << 61;
constexpr int kMaxExponent = 30;

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

// "e+15" or nothing.
std::optional<int> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] != 'e' && text[0] != 'E') return std::nullopt;
  text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
  const std::optional<int> exponent = take_integer<int>(text);
  if (!exponent || !text.empty() || exponent > kMaxExponent) return std::nullopt;
  return std::max(*exponent, -kMaxExponent);
}

}  // namespace

std::optional<Nanoseconds> parse_microseconds(std::string_view token) {
  std::string_view text = bare(token);
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  if (text.starts_with('.')) text.remove_prefix(1);
  const std::string_view fraction = take_digits(text);
  const std::optional<int> exponent = parse_exponent(text);
  if (whole.empty() || !exponent) return std::nullopt;

  const auto digit = [&](std::size_t place) {
    if (place < whole.size()) return whole[place] - '0';
    return place - whole.size() < fraction.size() ? fraction[place - whole.size()] - '0' : 0;
  };
  const std::ptrdiff_t places = std::ssize(whole) + 3 + *exponent;  // of the nanoseconds
  std::uint64_t value = 0;
  for (std::ptrdiff_t place = 0; place < places; ++place) {
    if (value > kMaxNanoseconds / 10) return std::nullopt;
    value = value * 10 + digit(place);
  }
  if (places >= 0 && digit(places) >= 5) ++value;
  return negative ? -static_cast<std::int64_t>(value) : static_cast<std::int64_t>(value);
}

std::optional<std::int64_t> parse_integer(std::string_view token) {
  std::string_view text = bare(token);
  const std::optional<std::int64_t> value = take_integer<std::int64_t>(text);
  // A trace that has passed through pandas has 7.0 for 7.
  return text.empty() || text == ".0" ? value : std::nullopt;
}

std::int64_t parse_id(std::string_view token) {
  if (const std::optional<std::int64_t> number = parse_integer(token)) return *number;
  return static_cast<std::int64_t>(std::hash<std::string_view>{}(bare(token))) |
         std::numeric_limits<std::int64_t>::min();
}

}  // namespace gpuwhy::pytorch
