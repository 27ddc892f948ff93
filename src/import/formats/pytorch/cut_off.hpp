// Kineto writes all operators and step marks first. Launches and their GPU work follow, a buffer at a time, and each
// host thread fills buffers of its own. So a file that is cut off can lack GPU work from any part of the run.
#pragma once

#include "model/recording.hpp"

namespace gpuwhy::pytorch {

// Limits Gpu::traced to the longest stretch in which no work is seen to be missing, and drops the marks of steps that
// are not whole, so that lost kernels do not pass for idle time. The events must still be in the file's order.
void keep_to_whole_stretch(Recording& recording);

}  // namespace gpuwhy::pytorch
