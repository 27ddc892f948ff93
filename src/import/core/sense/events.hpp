// Each GPU event by itself: its time, its size and what it refers to.
#pragma once

#include <cstdint>
#include <vector>

#include "import/core/sense/screen.hpp"
#include "model/recording.hpp"

namespace gpuwhy::sense {

void check_events(Recording& recording, Screen& screen);

// Removes the events at these positions, with their labels.
void erase_events(Gpu& gpu, const std::vector<Index>& positions);

}  // namespace gpuwhy::sense
