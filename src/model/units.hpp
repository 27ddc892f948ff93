#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "base/named_enum.hpp"

namespace gpuwhy {

// Every timestamp and duration. Other quantities carry their unit in their name; shares are 0..1.
using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds kMicrosecond = 1'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;
inline constexpr Nanoseconds kSecond = 1'000'000'000;

// [start, end)
struct Interval {
  Nanoseconds start = 0;
  Nanoseconds end = 0;

  Nanoseconds length() const { return end - start; }
  bool operator==(const Interval&) const = default;
};

// A position in one of a recording's tables.
using Index = std::uint32_t;
inline constexpr Index kNone = std::numeric_limits<Index>::max();

// The pipe that does the math. `fp16` is any 16-bit tensor math, BF16 included; `fp32` and `fp64` are the ordinary
// cores.
GPUWHY_NAMED_ENUM(Precision, fp64, fp64_tensor, fp32, tf32, fp16, fp8, int8, fp4);
inline constexpr int kPrecisionCount = 8;
std::optional<Precision> parse_precision(std::string_view name);  // also "bf16"

// Where a figure comes from, weakest first.
GPUWHY_NAMED_ENUM(Evidence, none, inferred, derived, measured);

}  // namespace gpuwhy
