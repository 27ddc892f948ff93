#include "analysis/job/gpu_label.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::string gpu_label(const Report& report, std::size_t index) {
  const GpuReport& gpu = report.gpus[index];
  const auto count = [&](auto&& same) { return std::ranges::count_if(report.gpus, same); };
  if (gpu.rank && count([&](const GpuReport& other) { return other.rank == gpu.rank; }) == 1) {
    return fmt::format("rank {}", *gpu.rank);
  }
  const auto same_index = [&](const GpuReport& other) { return other.device.index == gpu.device.index; };
  if (gpu.device.index && count(same_index) == 1) return fmt::format("GPU {}", *gpu.device.index);
  if (report.inputs.size() == 1 && gpu.device.host.empty() && !gpu.device.index)
    return fmt::format("GPU {}", gpu.number);
  const std::string& path = report.inputs[gpu.input];
  const auto same_place = [&](const GpuReport& other) {
    return other.device.host == gpu.device.host && same_index(other) && report.inputs[other.input] != path;
  };
  const std::string place =
      gpu.device.host.empty() || count(same_place) > 0 ? std::string(file_name(path)) : gpu.device.host;
  return fmt::format("{} GPU {}", place, gpu.number);
}

}  // namespace gpuwhy
