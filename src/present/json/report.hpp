#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// The document that docs/report.md describes. Its keys are a contract: add to them, but never change one.
std::string report_json(const Report& report);

// Every such document has these, by which `run` knows that a file is an earlier output.
inline constexpr std::array<std::string_view, 4> kReportKeys{"schema", "inputs", "gpus", "findings"};

// The key "telemetry" of one GPU.
void write_telemetry(JsonWriter& json, const GpuReport& gpu);
// The keys "hosts", "errors" and "cost" of the report.
void write_use(JsonWriter& json, const Report& report);

}  // namespace gpuwhy
