// The lessons' workloads. Each does one job in a slow way and in a fast way.
#pragma once

#include "bench/gpu_timer.hpp"

namespace gpuwhy::bench {

struct Version {
  std::string label;
  // Allocates and verifies. Put off until needed, so that a profile of one version holds nothing of the other.
  std::function<Work()> prepare;
  double jobs = 1;  // done by one call
};

struct Lesson {
  Prediction prediction;
  Version slow;
  Version fast;
  std::function<SizeSweep()> sweep;  // if it has one
};

// idle_units.cpp
Lesson spin_lesson(GpuTimer& timer);
Lesson divergence_lesson(GpuTimer& timer);
Lesson softmax_lesson(GpuTimer& timer);
Lesson graph_lesson(GpuTimer& timer);

// traffic.cpp
Lesson fusion_lesson(GpuTimer& timer);
Lesson coalescing_lesson(GpuTimer& timer);
Lesson precision_lesson(GpuTimer& timer);
Lesson recompute_lesson(GpuTimer& timer);

// matmuls.cpp
Lesson tiling_lesson(GpuTimer& timer);
Lesson alignment_lesson(GpuTimer& timer);
Lesson waves_lesson(GpuTimer& timer);

}  // namespace gpuwhy::bench
