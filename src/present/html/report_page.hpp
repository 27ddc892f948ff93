#pragma once

#include <string>

#include "analysis/report.hpp"

namespace gpuwhy {

// The report as one HTML file. It has a timeline if the report was made with AnalysisOptions::keep_slices.
std::string report_page(const Report& report);

}  // namespace gpuwhy
