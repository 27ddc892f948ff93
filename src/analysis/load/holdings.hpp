// Whose time a GPU's time is, and what became of it.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/load/judge.hpp"
#include "model/live.hpp"

namespace gpuwhy {

// Every second of a GPU is in exactly one of these.
enum class Usage : std::uint8_t {
  unallocated,
  idle,  // though allocated
  falsely_busy,
  low_tensor,
  active,
  unmeasured,  // no counter says how well it was used, or nothing says whether it was allocated
};
inline constexpr std::size_t kUsageCount = 6;
std::string_view id_of(Usage usage);

inline constexpr double kLowTensorBelow = 0.1;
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

// Of a GPU or MIG instance that somebody holds.
Usage usage_of(const Reading& reading, const DeviceSpec* spec);

}  // namespace gpuwhy
