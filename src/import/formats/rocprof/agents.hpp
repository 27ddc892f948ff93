// AMD's profilers describe the GPUs in a file beside their results: agent_info.csv or sysinfo.csv.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "import/core/format.hpp"
#include "model/device.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

struct AmdGpu {
  DeviceInfo device{.vendor = Vendor::amd};
  std::optional<double> max_clock_mhz;
  std::optional<int> dies;  // XCDs
};

// From an agent's architecture ("gfx942"), product name, PCI device id and compute units.
DeviceInfo describe_amd_gpu(std::string_view gfx, std::string_view product, std::optional<int> chip,
                            std::optional<int> compute_units);

class AmdAgents {
 public:
  // Reads the description that lies beside `results`. One that cannot be read adds to `warnings`.
  AmdAgents(const Input& results, Warnings& warnings);

  // For a cell of an Agent_Id or GPU_ID column: "2", "Agent 2" or "GPU 0". Null if nothing describes it.
  const AmdGpu* find(std::string_view agent) const;

 private:
  void read_agent_info(Input& input);
  void read_sysinfo(Input& input);

  std::map<int, AmdGpu> by_node_;  // CPUs are numbered first, so a node is no GPU ordinal
  std::optional<AmdGpu> every_;    // sysinfo.csv describes all GPUs at once
};

}  // namespace gpuwhy
