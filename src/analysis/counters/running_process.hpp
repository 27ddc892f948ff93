// Who held the GPU during each sample. The counters see the whole device, and a kernel that is switched out keeps
// running by its timestamps, so without this another process's work would be credited to the traced one.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/counters.hpp"

namespace gpuwhy {

enum class RunningProcess : std::uint8_t { traced, other, switching };

// One per sample. `events` are the traced kernels and copies, ordered by start. Samples count as another
// process's only where context switches show one.
std::vector<RunningProcess> find_running_processes(std::span<const CounterSample* const> samples,
                                                   std::span<const Interval> events);

}  // namespace gpuwhy
