#include "import/formats/rocprof/passes.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy {
namespace {

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "." : path.substr(0, slash));
}

bool is_pass_folder(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::string_view word = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return word.size() < name.size() && (word == "pmc_" || word == "pass_");
}

std::vector<std::string> counter_files_in(const std::string& folder) {
  std::vector<std::string> files = list_folder(folder).files;
  std::erase_if(files, [](const std::string& path) { return !contains(file_name(path), "counter_collection.csv"); });
  return files;
}

}  // namespace

std::vector<std::string> other_passes(const Input& input) {
  if (!regular_file_size(input.name())) return {};
  // Some versions put a folder named after the host between the pass and its files.
  std::string pass = folder_of(input.name());
  std::string below;
  if (!is_pass_folder(pass)) {
    below = "/" + std::string(file_name(pass));
    pass = folder_of(pass);
  }
  if (!is_pass_folder(pass) || counter_files_in(pass + below).size() != 1) return {};

  std::vector<std::string> others;
  for (const std::string& folder : list_folder(folder_of(pass)).folders) {
    if (!is_pass_folder(folder) || file_name(folder) == file_name(pass) || !is_folder(folder + below)) continue;
    const std::vector<std::string> files = counter_files_in(folder + below);
    if (files.size() == 1) others.push_back(files.front());
  }
  return others;
}

void refuse_merged_pass(const Input& input) {
  const std::string_view name = file_name(input.name());
  if (!name.starts_with("pmc_perf_") && !name.starts_with("SQ_") && !name.starts_with("results_")) return;
  for (const std::string& path : input.siblings()) {
    if (file_name(path) == "pmc_perf.csv") {
      throw Error(input.name() + " is one pass of the pmc_perf.csv beside it", "report " + path);
    }
  }
}

}  // namespace gpuwhy
