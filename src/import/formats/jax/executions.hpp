// One execution of an instruction may launch several kernels, which share its cost.
#pragma once

#include <vector>

#include "import/formats/jax/labels.hpp"

namespace gpuwhy::jax {

// The events that name an instruction or a graph, by launch and then by time.
std::vector<Index> in_launch_order(const Gpu& gpu, const std::vector<Origin>& origins);

// The events of each execution. Events that name no instruction are in none.
std::vector<std::vector<Index>> find_executions(const Gpu& gpu, const HostTimeline& host,
                                                const std::vector<Origin>& origins);

}  // namespace gpuwhy::jax
