#pragma once

#include "model/recording.hpp"

namespace gpuwhy::sense {

// Clips a ProfilerStep that holds later steps, and an ATen operator that holds later calls of itself on the same
// shapes. Either would claim all the work that follows it.
void check_ranges(Recording& recording);

}  // namespace gpuwhy::sense
