#include "base/files.hpp"

#include <glob.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::string read_file(const std::string& path, std::size_t limit) {
  std::string content;
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  int failure = file == nullptr ? errno : 0;
  if (file != nullptr) {
    std::array<char, 16384> block{};
    while (content.size() <= limit && std::feof(file) == 0 && failure == 0) {
      content.append(block.data(), std::fread(block.data(), 1, block.size(), file));
      if (std::ferror(file) != 0) failure = errno;
    }
    std::fclose(file);
  }
  if (failure != 0) {
    throw Error(fmt::format("cannot read {}: {}", path, std::strerror(failure)), "check the path and its permissions");
  }
  if (content.size() > limit) {
    throw Error(fmt::format("{} is larger than {}", path, format_bytes(limit)), "check that it is the right file");
  }
  return content;
}

std::vector<std::string> names_in_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> paths_matching(const std::string& shell_pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(shell_pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string own_library(std::string_view name) {
  return std::filesystem::path(own_program()).parent_path().parent_path() / "lib/gpuwhy" / name;
}

std::string own_program() {
  std::error_code failure;
  const std::string path = std::filesystem::read_symlink("/proc/self/exe", failure);
  return failure ? "gpuwhy" : path;
}

}  // namespace gpuwhy
