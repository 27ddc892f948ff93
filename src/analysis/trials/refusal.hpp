#pragma once

#include "model/trial.hpp"

namespace gpuwhy {

// Throws Error, with the cause, unless this run of the program as it is can serve as a baseline.
void require_baseline(const ProgramRun& run);

}  // namespace gpuwhy
