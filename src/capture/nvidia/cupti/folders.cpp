#include "capture/nvidia/cupti/folders.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "capture/nvidia/cupti/library.hpp"

namespace gpuwhy {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string parent_of(std::string_view path) { return std::string(path.substr(0, path.rfind('/'))); }

std::vector<std::string> python_prefixes(const std::string& program) {
  std::vector<std::string> prefixes{parent_of(parent_of(program)), variable("VIRTUAL_ENV"), variable("CONDA_PREFIX")};
  const std::string path = variable("PATH");
  for (const std::string_view folder : split(path, ':')) {
    if (access((std::string(folder) + "/python3").c_str(), X_OK) == 0) prefixes.push_back(parent_of(folder));
  }
  prefixes.insert(prefixes.end(), {variable("HOME") + "/.local", "/usr/local"});
  std::erase(prefixes, "");
  return prefixes;
}

std::vector<std::string> matches(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace

std::vector<std::string> cupti_folders(const std::string& program) {
  std::vector<std::string> folders;
  const auto add = [&](const std::string& folder) {
    const bool fresh = std::find(folders.begin(), folders.end(), folder) == folders.end();
    if (fresh && !matches(folder + "/libcupti.so.*").empty()) folders.push_back(folder);
  };
  for (const std::string& prefix : python_prefixes(program)) {
    for (const std::string& packages : matches(prefix + "/lib/python3*/*-packages")) {
      for (const std::string& folder : cupti_folders_in(packages)) add(folder);
    }
  }
  const std::string loader_path = variable("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(loader_path, ':')) add(std::string(folder));
  for (const std::string& root :
       {variable("CONDA_PREFIX"), variable("CUDA_HOME"), variable("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    for (const char* below : {"/lib64", "/lib", "/extras/CUPTI/lib64"}) add(root + below);
  }
  return folders;
}

}  // namespace gpuwhy
