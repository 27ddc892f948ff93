#pragma once

#include <vector>

#include "model/source_check.hpp"

namespace gpuwhy {

// Tries each source as `gpuwhy run` would use it, weakest first.
std::vector<SourceCheck> check_sources();

// Whether NVML finds one.
bool has_gpu();

}  // namespace gpuwhy
