// Counters that do not fit the hardware at once are collected in several runs of the program, each with its own file.
#pragma once

#include <string>
#include <vector>

#include "import/core/input.hpp"

namespace gpuwhy {

// rocprofv3 puts the passes in folders pmc_1, pmc_2, ... or pass_1, pass_2, ... These are the files of the passes other
// than `input`'s. None if the job had several processes, as nothing says which of their files belong together.
std::vector<std::string> other_passes(const Input& input);

// rocprof-compute leaves the file of each pass beside their merger. Throws Error for such a file.
void refuse_merged_pass(const Input& input);

}  // namespace gpuwhy
