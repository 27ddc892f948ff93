#include "import/core/source/folder.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"

namespace gpuwhy {
namespace {

namespace fs = std::filesystem;

Listing list(const fs::path& folder, std::error_code& failure) {
  Listing listing;
  for (fs::directory_iterator entry(folder, failure), end; !failure && entry != end; entry.increment(failure)) {
    if (entry->path().filename().string().starts_with('.')) continue;
    std::error_code ignored;
    if (entry->is_regular_file(ignored)) listing.files.push_back(entry->path());
    if (entry->is_directory(ignored) && !entry->is_symlink(ignored)) listing.folders.push_back(entry->path());
  }
  const auto natural = [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; };
  std::ranges::sort(listing.files, natural);
  std::ranges::sort(listing.folders, natural);
  return listing;
}

}  // namespace

Listing list_folder(const std::string& path) {
  std::error_code failure;
  Listing listing = list(path, failure);
  if (failure) throw Error("cannot list " + path + ": " + failure.message(), "check the folder's permissions");
  return listing;
}

std::vector<std::string> files_beside(const std::string& path) {
  const fs::path file(path);
  std::error_code ignored;
  std::vector<std::string> files = list(file.has_parent_path() ? file.parent_path() : ".", ignored).files;
  std::erase_if(files, [&](const std::string& other) { return fs::path(other).filename() == file.filename(); });
  return files;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string resolved_path(const std::string& path) {
  std::error_code failure;
  const fs::path resolved = fs::canonical(path, failure);
  return failure ? path : resolved.string();
}

std::optional<std::uint64_t> regular_file_size(const std::string& path) {
  std::error_code failure;
  const std::uint64_t size = fs::file_size(path, failure);
  if (failure) return std::nullopt;
  return size;
}

}  // namespace gpuwhy
