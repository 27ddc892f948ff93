#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

// Paths in natural order (rank2 before rank10), without hidden entries or links to folders.
struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

Listing list_folder(const std::string& path);  // throws Error
std::vector<std::string> files_beside(const std::string& path);
bool is_folder(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);
std::optional<std::uint64_t> regular_file_size(const std::string& path);

}  // namespace gpuwhy
