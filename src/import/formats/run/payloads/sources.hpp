#pragma once

#include <string_view>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::run_import {

// Where in the program an instruction comes from. A fusion has many places, which XLA lists in `sources` as a tree
// below `callers`: this is that of its matmul, or else of the operator that it is named after, or else the busiest.
hlo::Metadata origin_of(const hlo::Instruction& instruction, std::string_view callers, std::string_view sources);

}  // namespace gpuwhy::run_import
