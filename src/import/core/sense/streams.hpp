// A stream runs its work in order, so the events on one bear witness to each other's times.
#pragma once

#include "model/recording.hpp"

namespace gpuwhy::sense {

// Clips the events that outlast later ones, and skips those that lie far out of their turn. Overlap that is true stays:
// that of a graph's branches, of a dependent launch, and of a queue or stream number that several streams share.
void check_streams(Recording& recording);

}  // namespace gpuwhy::sense
