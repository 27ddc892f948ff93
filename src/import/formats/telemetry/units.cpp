#include "import/formats/telemetry/units.hpp"

#include <algorithm>

#include "import/core/text/cells.hpp"

namespace gpuwhy::telemetry {
namespace {

using enum Dimension;

struct Unit {
  Dimension dimension;
  std::string_view name;
  double scale;
};

// Monitoring tools mean powers of 1024 whether they write MB or MiB.
constexpr Unit kUnits[] = {
    {share, "%", 0.01},
    {memory, "MiB", 0x1p20},
    {power, "W", 1},
    {frequency, "MHz", 1},
    {temperature, "C", 1},
    {temperature, "°C", 1},
    {temperature, "celsius", 1},
    {share, "percent", 0.01},
    {share, "percentage", 0.01},
    {share, "pct", 0.01},
    {share, "ratio", 1},
    {memory, "MB", 0x1p20},
    {memory, "GiB", 0x1p30},
    {memory, "GB", 0x1p30},
    {memory, "KiB", 0x1p10},
    {memory, "KB", 0x1p10},
    {memory, "B", 1},
    {memory, "bytes", 1},
    {memory, "megabytes", 0x1p20},
    {power, "watts", 1},
    {power, "watt", 1},
    {power, "mW", 1e-3},
    {energy, "J", 1},
    {energy, "mJ", 1e-3},
    {frequency, "GHz", 1e3},
    {frequency, "Hz", 1e-6},
    {frequency, "hertz", 1e-6},
    {time, "s", 1},
    {time, "sec", 1},
    {time, "seconds", 1},
    {time, "ms", 1e-3},
    {time, "us", 1e-6},
    {time, "ns", 1e-9},
};

}  // namespace

std::optional<double> scale_of(std::string_view unit, Dimension dimension) {
  for (const Unit& known : kUnits) {
    if (known.dimension == dimension && equal_ignoring_case(known.name, unit)) return known.scale;
  }
  return std::nullopt;
}

bool is_unit(std::string_view word) {
  return std::ranges::any_of(kUnits, [&](const Unit& known) { return equal_ignoring_case(known.name, word); });
}

}  // namespace gpuwhy::telemetry
