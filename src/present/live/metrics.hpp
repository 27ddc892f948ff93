// What `serve` exports.
#pragma once

#include <string>

#include "analysis/load/live_status.hpp"
#include "present/live/exposition.hpp"

namespace gpuwhy {

void add_metrics(Exposition& out, const NodeStatus& node);
// The same readings under the names, units and labels of dcgm-exporter up to 4.8.
void add_dcgm_metrics(Exposition& out, const NodeStatus& node);

// One line of CloudWatch's embedded metric format for each GPU, with means over the time since `before`.
// `before` has the same GPUs, or none.
std::string emf_lines(const NodeStatus& node, const NodeStatus& before, Nanoseconds wall_time);

}  // namespace gpuwhy
