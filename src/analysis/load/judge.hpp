// One word on what a GPU is doing, from its readings alone.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/device.hpp"
#include "model/reading.hpp"

namespace gpuwhy {

enum class Verdict : std::uint8_t {
  idle,
  falsely_busy,
  starved,
  memory_bound,
  no_tensor_cores,
  inefficient,
  throttled,
  shared,
  healthy,
  unknown,
};
inline constexpr std::size_t kVerdictCount = 10;
std::string_view id_of(Verdict verdict);    // falsely_busy
std::string_view name_of(Verdict verdict);  // falsely busy

// `fleet` applies these to dcgm-exporter's metrics too.
inline constexpr double kIdleBelow = 0.02;         // of the time with any work
inline constexpr double kStarvedBelow = 0.7;       // likewise
inline constexpr double kFalselyBusyBelow = 0.25;  // of the SMs, while it has work

inline constexpr double kUnusedTensor = 0.02;  // of the time with work

struct Judgement {
  Verdict verdict = Verdict::unknown;
  Evidence evidence = Evidence::none;  // inferred where it rests on power and heat
  std::string reason;                  // what was seen
  std::string_view advice;             // may be empty
};

// The share of time in which the GPU had any work.
std::optional<double> busy_share(const Reading& reading);

// `working_processes` are those that are known to have run kernels. `spec` may be null.
Judgement judge(const Reading& reading, int working_processes, const DeviceSpec* spec);

bool has_tensor_cores(const DeviceSpec* spec);  // assumed for a GPU that is not in the table

struct TflopsRange {
  double low = 0;
  double high = 0;
};

// For 16-bit, TF32 and FP32 math: the counters do not tell the precision. Needs tensor activity and a known GPU.
std::optional<TflopsRange> estimate_tflops(const Reading& reading, const DeviceSpec* spec);

}  // namespace gpuwhy
