// Numbers from the raw text of JSON values. Each takes a quoted number too, and trailing blanks.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/formats/pytorch/json_text.hpp"
#include "model/units.hpp"

namespace gpuwhy::pytorch {

// Exact, which a double is not: at epoch microseconds it keeps only a quarter of one. A long double would
// do, but from_chars takes 150 ns for one where this takes 23.
std::optional<Nanoseconds> parse_microseconds(std::string_view token);

// Nothing for a value that is no whole number or is beyond 64 bits.
std::optional<std::int64_t> parse_integer(std::string_view token);

// For a pid, tid or correlation, which may be anything: the number, or else a negative hash.
std::int64_t parse_id(std::string_view token);

// Without its quotes and trailing blanks, but still escaped.
inline std::string_view bare(std::string_view token) {
  while (!token.empty() && is_blank(token.back())) token.remove_suffix(1);
  return token.size() >= 2 && token.front() == '"' ? token.substr(1, token.size() - 2) : token;
}

}  // namespace gpuwhy::pytorch
