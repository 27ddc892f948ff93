// Whose time a GPU's time is.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "model/live.hpp"

namespace gpuwhy {

// A CUDA context takes more than this, so a process that we cannot see is holding the GPU.
inline constexpr double kOccupiedBytes = 256.0 * 1024 * 1024;

// All empty for processes that no scheduler started.
struct Owner {
  std::string pod_namespace;
  std::string pod;
  std::string slurm_job;

  auto operator<=>(const Owner&) const = default;
};

struct Holding {
  Owner owner;
  std::string container;
  std::string mig_uuid;
  double share = 0;  // of the whole GPU
};

// Divides `share` of a GPU among those who hold that part of it: by their processes' utilization where every working
// process can be traced to one of them, and otherwise evenly. `mig_uuid` is empty for a whole GPU.
std::vector<Holding> holdings_of(const GpuSample& sample, const std::string& mig_uuid, double share);

}  // namespace gpuwhy
