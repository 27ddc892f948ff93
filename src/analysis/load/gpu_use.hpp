// Utilization and saturation of one GPU over the time of its telemetry.
#pragma once

#include <optional>

#include "analysis/load/use_report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// `spec` may be null. The state takes no account of errors.
GpuUse use_of(const Gpu& gpu, const DeviceSpec* spec, const LimitOptions& options);

// What one reading says. Each is unknown if the reading cannot tell.
Load load_of(const Reading& reading, const GpuUse& use);
std::optional<bool> is_idle(const Reading& reading);
std::optional<bool> is_false_busy(const Reading& reading, const Limits& limits);

// The mean of what each of them knows.
Load mean_load(const std::vector<Load>& loads);

}  // namespace gpuwhy
