// Measured activity over many kernels, and how it compares with a synthetic best case.
#pragma once

#include <optional>
#include <string>

#include "model/units.hpp"

namespace gpuwhy {

// Means over the time in which the kernels ran, so idle time lowers none of them.
struct Activity {
  std::optional<Nanoseconds> time_ns;
  std::optional<double> sm_active;
  std::optional<double> tensor_active;
  std::optional<double> dram_active;
  // The same as shares of the baseline's.
  std::optional<double> sm_of_baseline;
  std::optional<double> tensor_of_baseline;

  bool known() const { return sm_active || tensor_active || dram_active; }
};

struct KernelActivity {
  Activity all;
  Activity matmul;  // matmuls, convolutions and fused attention
};

struct CounterBaseline {
  std::string input;
  std::string gpu_name;
  Activity matmul;
};

}  // namespace gpuwhy
