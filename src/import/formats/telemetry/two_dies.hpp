#pragma once

#include <vector>

#include "model/recording.hpp"

namespace gpuwhy::telemetry {

// An MI250 is two GPUs on one board, of which one reports the power of both and the other none, or 0 W. Marks each such
// pair among `gpus`, which are in order of host and index.
void pair_dies(std::vector<Gpu>& gpus);

}  // namespace gpuwhy::telemetry
