// The details page, which is the default, gives some figures only inside the sentences of its advice.
#pragma once

#include <string_view>

#include "import/formats/ncu/metrics.hpp"

namespace gpuwhy {

// Adds what one rule's description states. A metric that the file also lists wins over it.
void read_advice(std::string_view description, NcuLaunch& launch);

}  // namespace gpuwhy
