#pragma once

#include <string>
#include <string_view>

#include "analysis/report.hpp"

namespace gpuwhy {

// The first columns. By them `run` knows that a file is an earlier output.
inline constexpr std::string_view kCsvStart = "gpu,gpu_name,rank,steps,name";

// One row for each kernel of each GPU or, if a grouping was asked for, each group, summed over the window. An unknown
// value is an empty cell.
std::string report_csv(const Report& report);

}  // namespace gpuwhy
