// What an input states of its GPUs and of the job.
#pragma once

#include "import/core/sense/screen.hpp"
#include "model/recording.hpp"

namespace gpuwhy::sense {

void check_properties(Gpu& gpu, Screen& screen);
void check_job(Recording& recording, Screen& screen);

}  // namespace gpuwhy::sense
