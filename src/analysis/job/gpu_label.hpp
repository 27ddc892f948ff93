#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace gpuwhy {

// For each GPU the shortest name that tells it from the others: "rank 3", "GPU 0" or "node7 GPU 0".
std::vector<std::string> gpu_labels(const Report& report);

}  // namespace gpuwhy
