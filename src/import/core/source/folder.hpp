#pragma once

#include <cstdint>
#include <map>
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
// For those of `files` that have one, another that by its name holds the same run in more detail: a profiler's folder
// often holds one run several times over, as a database, as a trace and as a summary.
std::map<std::string, std::string> fuller_views(const std::vector<std::string>& files);
std::string_view unpacked_name(std::string_view path);  // without ".gz" or ".zst"

bool is_folder(const std::string& path);
std::string resolved_path(const std::string& path);  // absolute and without links; as it is, if it names no file
std::optional<std::uint64_t> regular_file_size(const std::string& path);

}  // namespace gpuwhy
