// The parts of a report that come from telemetry and error logs.
#pragma once

#include <string>

#include "analysis/report.hpp"
#include "base/json_writer.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// The key "telemetry" of one GPU.
void write_telemetry(JsonWriter& json, const GpuReport& gpu);
// The keys "hosts", "errors" and "cost" of the report.
void write_use(JsonWriter& json, const Report& report);

// The first line of a report that has only logs, as plain text.
std::string log_verdict(const Report& report);

// "12.50 for 5.00 GPU-hours, of which ..."
std::string cost_text(const Bill& cost);

// Each is empty if it has nothing to show, and otherwise starts with a blank line.
std::string render_use(const Report& report, const Console& console);
std::string render_errors(const Report& report, const Console& console);
std::string render_cost(const Report& report, const Console& console);

// "2025-02-23 16:24:18", "Jul 23 13:42:46" or "4015.437 s after boot"; empty if the log does not say.
std::string format_time(const XidIncident& incident);

}  // namespace gpuwhy
