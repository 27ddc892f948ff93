#pragma once

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// Writes the member "heat", for web/report/heat_map.js, if several GPUs have steps.
void write_heat_map(JsonWriter& json, const Report& report);

}  // namespace gpuwhy
