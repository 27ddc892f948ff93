// What the rules that rest on a kernel's counters share.
#pragma once

#include <optional>

#include "analysis/account/works.hpp"

namespace gpuwhy {

// The counters of a kernel that is long and wide enough for its own code to set its pace, and measured well enough to
// judge that code. Null for any other, and for tensor-core kernels, which idle most lanes by design.
const KernelCounters* reliable_counters(const Work& work);

// How busy its instructions keep the SMs, as a share of the most that they can do.
std::optional<double> instruction_load(const KernelCounters& counters);

}  // namespace gpuwhy
