// How a launch fills the SMs, from its geometry alone.
#pragma once

#include <optional>

#include "model/device.hpp"
#include "model/timeline.hpp"

namespace gpuwhy {

struct Occupancy {
  std::optional<double> warps;  // the share of an SM's warps that its resident blocks can fill
  std::optional<double> waves;  // blocks over those that fit at once
  double sm_active = 1;         // an estimate that takes every block to last as long as every other
};

Occupancy occupancy_of(const Geometry& geometry, const DeviceInfo& device, int sms);

}  // namespace gpuwhy
