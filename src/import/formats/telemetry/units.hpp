#pragma once

#include <optional>
#include <string_view>

#include "model/metric_range.hpp"

namespace gpuwhy::telemetry {

// What to multiply by to get a Metric's own unit. Nothing if the unit does not measure that dimension.
std::optional<double> scale_of(std::string_view unit, Dimension dimension);
bool is_unit(std::string_view word);

}  // namespace gpuwhy::telemetry
