// The one check of physical sense between the readers and the analysis.
#pragma once

#include "model/recording.hpp"

namespace gpuwhy {

// Sets aside or clips whatever no GPU could have done, and counts and names it in the recording's warnings.
void check_sense(Recording& recording);

}  // namespace gpuwhy
