#include <algorithm>
#include <string_view>

#include "import/core/source/folder.hpp"

namespace gpuwhy {
namespace {

// The endings that each profiler gives the files of one run, the fullest first.
const std::vector<std::vector<std::string_view>> kEndings{
    {".sqlite", "_cuda_gpu_trace.csv", "_gputrace.csv", "_cuda_kern_exec_trace.csv", "_cuda_gpu_kern_gb_sum.csv",
     "_cuda_gpu_kern_sum.csv", "_gpukernsum.csv", "_cuda_gpu_sum.csv", "_cuda_api_gpu_sum.csv", ".nsys-rep"},
    {"results.db", "kernel_trace.csv", "kernel_stats.csv"},
    {".csv", ".stats.csv"},
    {"pmc_perf.csv", "timestamps.csv"},
};

std::string_view unpacked_name(std::string_view path) {
  for (const std::string_view packing : {".gz", ".zst"}) {
    if (path.ends_with(packing)) path.remove_suffix(packing.size());
  }
  return path;
}

}  // namespace

std::optional<std::string> fuller_view(const std::string& path, const std::vector<std::string>& files) {
  const std::string_view name = unpacked_name(path);
  for (const std::vector<std::string_view>& endings : kEndings) {
    for (auto own = endings.begin(); own != endings.end(); ++own) {
      if (!name.ends_with(*own)) continue;
      for (auto fuller = endings.begin(); fuller != own; ++fuller) {
        const std::string wanted = std::string(name.substr(0, name.size() - own->size())).append(*fuller);
        const auto is_wanted = [&](const std::string& file) { return unpacked_name(file) == wanted; };
        if (const auto found = std::ranges::find_if(files, is_wanted); found != files.end()) return *found;
      }
    }
  }
  return std::nullopt;
}

}  // namespace gpuwhy
