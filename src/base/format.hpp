// Quantities as people read them. An unknown value is a dash, never 0.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuwhy {

inline constexpr std::string_view kUnknown = "-";

std::string format_number(std::optional<double> value);               // three significant digits: 0.123, 12.3, 1234
std::string format_duration(std::optional<double> nanoseconds);       // 144 ms
std::string format_duration_range(double low_ns, double high_ns);     // 60-75 ms
std::string format_percent(std::optional<double> share);              // 0.55 is 55%; a small nonzero share is <1%
std::string format_percent_range(double low, double high);            // 40-52%
std::string format_bytes(std::optional<double> bytes);                // 190 GB, in powers of 1000
std::string format_count(std::int64_t count);                         // 12,345
std::string format_count(std::int64_t count, std::string_view noun);  // 1 step, 2 steps

}  // namespace gpuwhy
