#pragma once

#include "analysis/findings/diagnosis.hpp"

namespace gpuwhy {

// Runs the kernel rules on one GPU, in their order. No nanosecond is claimed twice.
Diagnosis claim_time(const Account& account, const GpuReport& gpu);

}  // namespace gpuwhy
