#pragma once

#include "model/recording.hpp"

namespace gpuwhy {

// Fills Recording::sites and the site of each timed range from the ranges around it, and Recording::framework from
// the names of operators and kernels unless the format has told it. The last step of every import.
void find_sites(Recording& recording);

}  // namespace gpuwhy
