#pragma once

#include "bench/benchmarks.hpp"
#include "bench/blas.hpp"
#include "bench/monitor.hpp"

namespace gpuwhy::bench {

struct Plan {
  Nanoseconds warm_up = 0;  // activity is measured only after one of at least Monitor::kPeriod
  Nanoseconds timed = 0;
};

// One GPU and the means to time work on it.
class GpuTimer {
 public:
  // Describes the GPU in `run`, and keeps adding warnings to it.
  GpuTimer(int index, BenchRun& run, Progress progress);

  const Gpu& gpu() const { return gpu_; }
  const Card& card() const { return gpu_.card(); }
  // Loaded on first use. Throws Unsupported if there is none.
  const Blas& blas();

  // Of one call, by the GPU's clock, with the next calls already queued.
  Timing time(const Work& work, Plan plan);
  // Of one call and the wait for it to finish, by the host's clock.
  Timing time_round_trip(const Work& work, int calls);

  // Runs one measurement. If it needs more memory than is free, or what this GPU or host lacks, that is a warning.
  void attempt(const std::string& name, const std::function<void()>& measurement);

 private:
  Gpu gpu_;
  BenchRun& run_;
  Monitor monitor_;
  Progress progress_;
  std::optional<Blas> blas_;
};

}  // namespace gpuwhy::bench
