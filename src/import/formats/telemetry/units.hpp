#pragma once

#include <optional>
#include <string_view>

#include "model/reading.hpp"

namespace gpuwhy::telemetry {

enum class Dimension : std::uint8_t { none, share, power, energy, temperature, frequency, memory, time };
Dimension dimension_of(Metric metric);

// What to multiply by to get a Metric's own unit. Nothing if the unit does not measure that dimension.
std::optional<double> scale_of(std::string_view unit, Dimension dimension);
bool is_unit(std::string_view word);

// Whether a real GPU could give this value.
bool plausible(Metric metric, double value);
double highest_plausible(Metric metric);

}  // namespace gpuwhy::telemetry
