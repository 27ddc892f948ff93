#pragma once

#include "model/recording.hpp"

namespace gpuwhy::pytorch {

// On ROCm, Kineto copies a launch's sizes in whatever unit its API uses. This makes every grid count workgroups.
void normalize_rocm_grids(Recording& recording);

}  // namespace gpuwhy::pytorch
