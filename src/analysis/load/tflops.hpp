#pragma once

#include <optional>

#include "model/device.hpp"
#include "model/reading.hpp"

namespace gpuwhy {

struct TflopsRange {
  double low = 0;
  double high = 0;
};

// For 16-bit, TF32 and FP32 math: the counters do not tell the precision. Needs tensor activity and a known GPU.
std::optional<TflopsRange> estimate_tflops(const Reading& reading, const DeviceSpec* spec);

}  // namespace gpuwhy
