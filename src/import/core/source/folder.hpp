#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// Paths in natural order (rank2 before rank10), without hidden entries or links to folders.
struct Listing {
  std::vector<std::string> files;
  std::vector<std::string> folders;
};

Listing list_folder(const std::string& path);  // throws Error
std::vector<std::string> files_beside(const std::string& path);
// Among `files`, one that by its name holds the same run as `path` in more detail: a profiler's folder often holds one
// run several times over, as a database, as a trace and as a summary.
std::optional<std::string> fuller_view(const std::string& path, const std::vector<std::string>& files);

bool is_folder(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);
std::optional<std::uint64_t> regular_file_size(const std::string& path);

}  // namespace gpuwhy
