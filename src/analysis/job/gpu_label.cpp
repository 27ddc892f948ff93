#include "analysis/job/gpu_label.hpp"

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::vector<std::string> gpu_labels(const Report& report) {
  std::map<std::optional<int>, int> ranks, indexes;
  std::map<std::pair<std::string_view, std::optional<int>>, std::set<std::string_view>> files;  // that show a place
  for (const GpuReport& gpu : report.gpus) {
    ++ranks[gpu.rank];
    ++indexes[gpu.device.index];
    files[{gpu.device.host, gpu.device.index}].insert(report.inputs[gpu.input]);
  }
  const auto label_of = [&](const GpuReport& gpu) {
    const DeviceInfo& device = gpu.device;
    if (gpu.rank && ranks[gpu.rank] == 1) return fmt::format("rank {}", *gpu.rank);
    if (device.index && indexes[device.index] == 1) return fmt::format("GPU {}", *device.index);
    if (report.inputs.size() == 1 && device.host.empty() && !device.index) return fmt::format("GPU {}", gpu.number);
    const std::string_view file = file_name(report.inputs[gpu.input]);
    if (!device.host.empty() && files[{device.host, device.index}].size() == 1)
      return fmt::format("{} GPU {}", device.host, gpu.number);
    const bool with_host = gpu.use && report.hosts.size() > 1 && !contains(file, device.host);
    return fmt::format("{}{} GPU {}", with_host ? device.host + " " : "", file, gpu.number);
  };
  std::vector<std::string> labels;
  labels.reserve(report.gpus.size());
  for (const GpuReport& gpu : report.gpus) labels.push_back(label_of(gpu));
  return labels;
}

}  // namespace gpuwhy
