// The fake GPU runs one training step over and over, in time with the wall clock, so that the traced program and the
// sampler in another process agree without talking. A step is a matmul, a ReLU, 400 tiny kernels and a copy.
//
// It reads the fake NVML's settings, and these besides:
//
//   step_us (10000), untraced_step_us (the same)   the latter is what coarse samples show
//   cupti_version, cupti_missing=SYMBOL,...  fail.SYMBOL=N, hang.SYMBOL=1, crash.SYMBOL=1
//   cuda_version (13000)   the driver's
//   launch_us=N     a launch stays in the driver for this long
//   record_us=N     it takes this long from seeing that kernels are traced to asking for room for the record
//   no_metrics=PREFIX,...   counters that the chip lacks
//   bogus_kernels=1, bogus_samples=1   some have impossible times
//   dropped=N       CUPTI reports that many lost records with each buffer
//   overflow=1      the counters' hardware buffer overflows
//   log=FILE        notable calls are appended to it; FILE.N is locked by whoever samples GPU N
#pragma once

#include <cupti_result.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "../fake_nvml/settings.hpp"

namespace fake_cuda {

using Time = std::int64_t;                     // nanoseconds since the epoch
inline constexpr Time kMatmulEnd = 4'000'000;  // into the step
inline constexpr Time kReluEnd = 6'000'000;
inline constexpr Time kTinyKernels = 400, kTinyPeriod = 5'000, kTinyLength = 2'000;

struct Launch {
  const char* kernel = nullptr;  // null for a copy to the host
  int gpu = 0;
  Time start = 0;
  Time end = 0;
  unsigned grid = 1056;
  enum class Way { alone, captured, opens_graph, in_graph } way = Way::alone;
  Time called = 0;  // 0 is just before the start
  std::uint64_t node = 0;
};

// CUPTI's hooks in the driver.
extern std::atomic<void (*)(const Launch&)> on_launch;
extern std::atomic<void (*)(bool begins)> on_capture;
extern std::atomic<void (*)(std::vector<Launch>& graph)> on_instantiate;  // gives its nodes the ids that they run with
extern std::atomic<bool> running;                                         // cuInit has returned

Time now();
Time step_length(const std::string& key = "step_us");
bool is_set(const std::string& key, int gpu = -1);
void log(const std::string& line);
// Hangs, crashes and fails as the settings ask.
CUptiResult planned_failure(const std::string& symbol);
bool is_missing(const char* symbol);

// In the program.
void start_profiler(bool subscribing);
int stop_profiler();

}  // namespace fake_cuda

// Each export is an indirect function, whose resolver runs inside dlsym and so can make the symbol missing.
#define FAKE_CUPTI(symbol, ...)                                                        \
  static CUptiResult body_##symbol(__VA_ARGS__);                                       \
  extern "C" __attribute__((visibility("hidden"))) decltype(&symbol) find_##symbol() { \
    if (fake_cuda::is_missing(#symbol)) return nullptr;                                \
    return [](auto... arguments) {                                                     \
      const CUptiResult failure = fake_cuda::planned_failure(#symbol);                 \
      return failure != CUPTI_SUCCESS ? failure : body_##symbol(arguments...);         \
    };                                                                                 \
  }                                                                                    \
  extern "C" CUptiResult symbol(__VA_ARGS__) __attribute__((ifunc("find_" #symbol)));  \
  static CUptiResult body_##symbol(__VA_ARGS__)
