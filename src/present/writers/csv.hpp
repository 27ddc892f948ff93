#pragma once

#include <string>

#include "analysis/report.hpp"

namespace gpuwhy {

// One row for each kernel of each GPU, summed over the window. An unknown value is an empty cell.
std::string kernels_csv(const Report& report);

}  // namespace gpuwhy
