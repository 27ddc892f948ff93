// The flags that tell the calculators which GPU and number format to assume.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/kernels/peaks.hpp"
#include "cli/command.hpp"

namespace gpuwhy {

struct GpuFlags {
  std::optional<std::string> gpu;
  std::optional<std::string> dtype;
  std::optional<double> peak_tflops;
  std::optional<double> peak_gbps;

  void add_to(std::vector<Option>& options);
  // Its reference precision is the one that --dtype names. Throws Error if the GPU has no such math.
  Peaks peaks() const;
};

}  // namespace gpuwhy
