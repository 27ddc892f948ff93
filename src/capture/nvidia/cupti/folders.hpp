#pragma once

#include <string>
#include <vector>

namespace gpuwhy {

// The folders that may hold CUPTI, best first: those of the Python environment that `program` belongs to, if it is
// given, then those of the active environment, the loader's and the toolkit's.
std::vector<std::string> cupti_folders(const std::string& program = "");

}  // namespace gpuwhy
