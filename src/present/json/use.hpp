// The JSON of what comes from telemetry and error logs.
#pragma once

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// The key "telemetry" of one GPU.
void write_telemetry(JsonWriter& json, const GpuReport& gpu);
// The keys "hosts", "errors" and "cost" of the report.
void write_use(JsonWriter& json, const Report& report);

}  // namespace gpuwhy
