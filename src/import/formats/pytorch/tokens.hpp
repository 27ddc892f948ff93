// Numbers from the raw text of JSON values. Each takes a quoted number too, and trailing blanks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/core/text/number.hpp"
#include "import/formats/pytorch/json_text.hpp"
#include "model/units.hpp"

namespace gpuwhy::pytorch {

inline constexpr std::size_t kMaxPlainDigits = 18;  // which always fit

// The value of a text that is only digits, or -1.
inline std::int64_t plain_integer(std::string_view text) {
  if (text.empty() || text.size() > kMaxPlainDigits) return -1;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

// Exact, which a double is not: at epoch microseconds it keeps only a quarter of one.
std::optional<Nanoseconds> parse_microseconds(std::string_view token);

// Nothing for a value that is no whole number or is beyond 64 bits.
std::optional<std::int64_t> parse_unusual_integer(std::string_view token);
inline std::optional<std::int64_t> parse_integer(std::string_view token) {
  const std::int64_t plain = plain_integer(token);
  return plain >= 0 ? plain : parse_unusual_integer(token);
}

// For a pid, tid or correlation, which may be anything: the number, or else a negative hash.
std::int64_t parse_id(std::string_view token);

// Without its quotes and trailing blanks, but still escaped.
inline std::string_view bare(std::string_view token) {
  while (!token.empty() && is_blank(token.back())) token.remove_suffix(1);
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

}  // namespace gpuwhy::pytorch
