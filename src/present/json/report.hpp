#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/report.hpp"

namespace gpuwhy {

// The document that docs/report.md describes. Its keys are a contract: add to them, but never change one.
std::string report_json(const Report& report);

// Every such document has these, by which `run` knows that a file is an earlier output.
inline constexpr std::array<std::string_view, 4> kReportKeys{"schema", "inputs", "gpus", "findings"};

}  // namespace gpuwhy
