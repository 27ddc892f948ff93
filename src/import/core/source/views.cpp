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

using ByUnpackedName = std::map<std::string_view, const std::string*>;

const std::string* fuller_view(std::string_view name, const ByUnpackedName& files) {
  for (const std::vector<std::string_view>& endings : kEndings) {
    for (auto own = endings.begin(); own != endings.end(); ++own) {
      if (!name.ends_with(*own)) continue;
      for (auto fuller = endings.begin(); fuller != own; ++fuller) {
        const std::string wanted = std::string(name.substr(0, name.size() - own->size())).append(*fuller);
        if (const auto found = files.find(wanted); found != files.end()) return found->second;
      }
    }
  }
  return nullptr;
}

}  // namespace

std::string_view unpacked_name(std::string_view path) {
  for (const std::string_view packing : {".gz", ".zst"}) {
    if (path.ends_with(packing)) path.remove_suffix(packing.size());
  }
  return path;
}

std::map<std::string, std::string> fuller_views(const std::vector<std::string>& files) {
  ByUnpackedName by_name;
  for (const std::string& file : files) by_name.emplace(unpacked_name(file), &file);
  std::map<std::string, std::string> views;
  for (const std::string& file : files) {
    if (const std::string* fuller = fuller_view(unpacked_name(file), by_name)) views[file] = *fuller;
  }
  return views;
}

}  // namespace gpuwhy
