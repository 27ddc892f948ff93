// Measured activity over all kernels and over the matmuls, beside a baseline's.
#pragma once

#include <string>

#include "analysis/report.hpp"
#include "base/json_writer.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// Empty without counters, and for a timeline unless there is a baseline: its ledger says more.
std::string render_activity(const Report& report, const GpuReport& gpu, const Console& console);

void write_activity(JsonWriter& json, const Report& report, const GpuReport& gpu);
void write_baseline(JsonWriter& json, const Report& report);

}  // namespace gpuwhy
