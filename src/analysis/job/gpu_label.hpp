#pragma once

#include <string>

#include "analysis/report.hpp"

namespace gpuwhy {

// "rank 3", or "GPU 0".
std::string gpu_label(const Report& report, std::size_t gpu);

}  // namespace gpuwhy
