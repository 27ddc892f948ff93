// What `serve` exports.
#pragma once

#include "analysis/load/live_status.hpp"
#include "present/live/exposition.hpp"

namespace gpuwhy {

void add_metrics(Exposition& out, const NodeStatus& node);
// The same readings under the names, units and labels of dcgm-exporter up to 4.8.
void add_dcgm_metrics(Exposition& out, const NodeStatus& node);

}  // namespace gpuwhy
