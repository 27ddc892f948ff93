#pragma once

#include <string>

#include "analysis/load/live_status.hpp"

namespace gpuwhy {

// One line of CloudWatch's embedded metric format for each GPU, with means over the time since `before`.
// `before` has the same GPUs, or none.
std::string emf_lines(const NodeStatus& node, const NodeStatus& before, Nanoseconds wall_time);

}  // namespace gpuwhy
