#pragma once

#include <string>
#include <string_view>

#include "analysis/report.hpp"

namespace gpuwhy {

// By this beginning gpuwhy knows that a file is an earlier output, and not a trace.
inline constexpr std::string_view kPerfettoStart = R"({"gpuwhy_timeline":)";

// Each GPU's window in Chrome's trace event format, which ui.perfetto.dev opens. Needs AnalysisOptions::keep_tracks.
std::string perfetto_json(const Report& report);

}  // namespace gpuwhy
