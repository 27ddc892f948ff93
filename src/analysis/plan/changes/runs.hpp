// What fusion makes of a run of memory-bound kernels.
#pragma once

#include <functional>

#include "analysis/plan/proposer.hpp"

namespace gpuwhy {

// The fused kernel takes what the longest member would at full bandwidth, plus a share of the others for their
// operands.
struct Fusion {
  double rest = 0;
  double slowness = 1;  // of the generated kernel, against full bandwidth
};
inline constexpr Fusion kByCompiler{0.12, 1.3};
inline constexpr Fusion kByHand{0.02, 1};

// Edits each run of launches that `joins` accepts. Returns the time of those runs.
double fuse_runs(const Scene& scene, const std::function<bool(const Launch&)>& joins, Fusion fusion, Candidate& change);

}  // namespace gpuwhy
