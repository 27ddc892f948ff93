#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// A whole small file. Throws Error if it cannot be read or is larger than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit = std::size_t{16} << 20);

// Both are sorted, and leave out what cannot be read.
std::vector<std::string> names_in_folder(const std::string& folder);
std::vector<std::string> paths_matching(const std::string& shell_pattern);

// Where a library that is installed with this program should be. It may be missing.
std::string own_library(std::string_view name);
std::string own_program();

}  // namespace gpuwhy
