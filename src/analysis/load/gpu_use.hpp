// Utilization and saturation of one GPU over the time of its telemetry.
#pragma once

#include <optional>

#include "analysis/load/use_report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

inline constexpr double kIdleActivity = 0.02;

// `spec` may be null. The state takes no account of errors.
GpuUse use_of(const Gpu& gpu, const DeviceSpec* spec, const LimitOptions& options);
// Heat alone cannot tell a well-cooled GPU from an empty one, so no verdict rests on it.
bool is_reliable(const Saturation& saturation);
UseState state_of(std::optional<double> utilization, const Saturation& saturation);

// What one reading says. Each is unknown if the reading cannot tell.
Load load_of(const Reading& reading, const GpuUse& use);
std::optional<bool> is_idle(const Reading& reading);
std::optional<bool> is_false_busy(const Reading& reading, const Limits& limits);
// The share of time with work of any kind, video included.
std::optional<double> activity_of(const Reading& reading);

// The mean of what each of them knows.
Load mean_load(const std::vector<Load>& loads);

}  // namespace gpuwhy
