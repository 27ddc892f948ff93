#include "base/format.hpp"

#include <array>
#include <cmath>

namespace gpuwhy {
namespace {

struct Unit {
  double size;
  std::string_view name;
};

constexpr std::array kTimeUnits{Unit{1, "ns"},  Unit{1e3, "µs"},   Unit{1e6, "ms"},
                                Unit{1e9, "s"}, Unit{6e10, "min"}, Unit{3.6e12, "h"}};
constexpr std::array kByteUnits{Unit{1, "B"},    Unit{1e3, "kB"},  Unit{1e6, "MB"},
                                Unit{1e9, "GB"}, Unit{1e12, "TB"}, Unit{1e15, "PB"}};

Unit unit_for(double value, const std::array<Unit, 6>& units) {
  Unit chosen = units[0];
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.size * 0.9995) chosen = unit;
  }
  return chosen;
}

std::string format_in(std::optional<double> value, const std::array<Unit, 6>& units) {
  if (!value) return std::string(kUnknown);
  const Unit unit = unit_for(*value, units);
  if (unit.size == 1) return fmt::format("{:.0f} {}", *value, unit.name);
  return fmt::format("{} {}", format_number(*value / unit.size), unit.name);
}

}  // namespace

std::string format_number(std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return std::string(kUnknown);
  const double size = std::abs(*value);
  if (size == 0) return "0";
  if (size < 0.001) return fmt::format("{:.2g}", *value);
  return fmt::format("{:.{}f}", *value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

std::string format_duration(std::optional<double> nanoseconds) { return format_in(nanoseconds, kTimeUnits); }

std::string format_duration_range(double low_ns, double high_ns) {
  const Unit unit = unit_for(high_ns, kTimeUnits);
  const int decimals = high_ns / unit.size >= 10 ? 0 : 1;
  const std::string low = fmt::format("{:.{}f}", low_ns / unit.size, decimals);
  const std::string high = fmt::format("{:.{}f}", high_ns / unit.size, decimals);
  return low == high ? fmt::format("~{} {}", high, unit.name) : fmt::format("{}-{} {}", low, high, unit.name);
}

std::string format_percent(std::optional<double> share) {
  if (!share || !std::isfinite(*share)) return std::string(kUnknown);
  if (*share > 0 && *share <= 0.005) return "<1%";
  return fmt::format("{:.0f}%", *share * 100);
}

std::string format_percent_range(double low, double high) {
  const long from = std::lround(low * 100);
  const long to = std::lround(high * 100);
  return from == to ? fmt::format("{}%", from) : fmt::format("{}-{}%", from, to);
}

std::string format_bytes(std::optional<double> bytes) { return format_in(bytes, kByteUnits); }

std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t at = digits.size(); at > 3 + sign; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string format_count(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace gpuwhy
