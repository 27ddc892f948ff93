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

  bool known() const { return sm_active || tensor_active || dram_active; }
};

struct KernelActivity {
  Activity all;
  Activity matmul;  // matmuls, convolutions and fused attention
};

// Unknown if either is, or if the whole is 0.
inline std::optional<double> ratio_of(std::optional<double> part, std::optional<double> whole) {
  return part && whole > 0 ? std::optional(*part / *whole) : std::nullopt;
}

struct CounterBaseline {
  std::string input;
  std::string gpu_name;
  Activity matmul;

  std::optional<double> sm_share(const Activity& job) const { return ratio_of(job.sm_active, matmul.sm_active); }
  std::optional<double> tensor_share(const Activity& job) const {
    return ratio_of(job.tensor_active, matmul.tensor_active);
  }
};

}  // namespace gpuwhy
