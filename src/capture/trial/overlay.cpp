#include "capture/trial/overlay.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>

#include "base/text.hpp"

namespace gpuwhy::trial {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStandIn = "\x01gpuwhy:";
constexpr std::string_view kMemory = "/dev/shm";
constexpr int kMostLinks = 40;

bool is_under(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string parent_of(const std::string& path) { return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)); }
std::string child_of(const std::string& folder, std::string_view name) {
  return (folder == "/" ? "" : folder) + '/' + std::string(name);
}
std::string twin_of(const std::string& scratch) { return child_of(std::string(kMemory), file_name(scratch)); }

// Empty, with the reason in errno, if it is no link.
std::string target_of(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

// 0 if there is nothing.
mode_t type_of(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

void push_names(std::vector<std::string>& names, std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (!part->empty()) names.emplace_back(*part);
  }
}

std::vector<FolderEntry> entries_of(const std::string& folder) {
  std::vector<FolderEntry> entries;
  DIR* stream = opendir(folder.c_str());
  if (stream == nullptr) return entries;
  while (const dirent* entry = readdir(stream)) {
    // A link may be a stand-in, so the program has to ask.
    const unsigned char type = entry->d_type == DT_LNK ? static_cast<unsigned char>(DT_UNKNOWN) : entry->d_type;
    entries.push_back({entry->d_name, entry->d_ino, type});
  }
  closedir(stream);
  return entries;
}

bool is_dots(const FolderEntry& entry) { return entry.name == "." || entry.name == ".."; }

int copy_whole(const std::string& from, const std::string& to, bool with_content) {
  std::error_code failure;
  if (with_content) {
    fs::copy_file(from, to, failure);
    if (!failure) fs::last_write_time(to, fs::last_write_time(from, failure), failure);
  } else if (mknod(to.c_str(), S_IFREG | 0600, 0) != 0) {
    return errno;
  } else {
    fs::permissions(to, fs::status(from, failure).permissions(), failure);
  }
  if (!failure) fs::permissions(to, fs::perms::owner_write, fs::perm_options::add, failure);
  return failure.value();
}

}  // namespace

Overlay::Overlay(std::string scratch, std::vector<std::string> shared, Shadows& shadows)
    : scratch_(std::move(scratch)), memory_scratch_(twin_of(scratch_)), shared_(std::move(shared)), shadows_(shadows) {}

bool Overlay::in_scratch(std::string_view path) const {
  return is_under(path, scratch_) || is_under(path, memory_scratch_);
}

bool Overlay::is_users(std::string_view path) const {
  if (!path.starts_with('/') || in_scratch(path) || is_under(path, "/proc") || is_under(path, "/sys")) return false;
  // The driver's own files in /dev/shm are how it talks to the MPS server.
  if (is_under(path, "/dev")) return is_under(path, kMemory) && !path.starts_with("/dev/shm/cuda.");
  return std::ranges::none_of(shared_, [&](const std::string& folder) { return is_under(path, folder); });
}

Place Overlay::find(pid_t thread, std::string from, std::string_view path, bool follow_last) const {
  if (path.starts_with('/')) from = "/";
  Place place{from, from, in_scratch(from)};
  std::vector<std::string> names;
  push_names(names, path);
  for (int links = 0; !names.empty();) {
    const std::string folder = place.content;
    std::string name = std::move(names.back());
    names.pop_back();
    if (name == "." || name == "..") {
      const auto owner = owner_.find(parent_of(folder));
      place.entry = place.content = name == "." ? folder : owner != owner_.end() ? owner->second : parent_of(folder);
      continue;
    }
    if (folder == "/proc" && (name == "self" || name == "thread-self")) name = std::to_string(thread);
    const auto slots = slots_.find(folder);
    const bool claimed = slots != slots_.end() && slots->second.names.contains(name);
    place.entry = place.content = child_of(claimed ? slots->second.folder : folder, name);
    place.moved = place.moved || claimed || in_scratch(folder);

    const std::string target = target_of(place.entry);
    // A link in /proc to a pipe or a deleted file leads to no name, and only the kernel can follow it.
    const bool nameless = is_under(folder, "/proc") && (target.ends_with(']') || target.ends_with(" (deleted)"));
    if (target.empty()) {
      place.error = errno == EINVAL || (errno == ENOENT && names.empty()) ? 0 : errno;
    } else if (target.starts_with(kStandIn) && in_scratch(place.entry)) {
      place.content = target.substr(kStandIn.size());
    } else if (nameless) {
      place.error = names.empty() ? 0 : ENOTDIR;
    } else if (follow_last || !names.empty()) {
      place.error = ++links > kMostLinks ? ELOOP : 0;
      place.entry = place.content = target.starts_with('/') ? "/" : folder;
      push_names(names, target);
    }
    if (place.error != 0) break;
  }
  return place;
}

void Overlay::hide(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  shadows_.hide(status.st_ino);
  if (S_ISLNK(status.st_mode)) shadows_.everything = true;
}

// Gives a name of the user's an empty slot.
int Overlay::claim(Place& place) {
  const std::string folder = parent_of(place.entry);
  const std::string name(file_name(place.entry));
  auto slots = slots_.find(folder);
  if (slots == slots_.end()) {
    const std::string& root = is_under(folder, kMemory) ? memory_scratch_ : scratch_;
    const std::string made = child_of(root, std::to_string(slots_.size()));
    mkdir(root.c_str(), 0700);
    if (mkdir(made.c_str(), 0700) != 0) return errno;
    hide(root);  // a link to ".." may lead to these
    hide(made);
    owner_[made] = folder;
    slots = slots_.emplace(folder, Slots{made}).first;
  }
  hide(place.entry);
  slots->second.names.insert(name);
  place.entry = child_of(slots->second.folder, name);
  place.moved = true;
  return 0;
}

// Gives a name of the user's a slot that looks the same.
int Overlay::stand_in(Place& place) {
  if (!is_users(place.entry)) return 0;
  const mode_t type = type_of(place.entry);
  const std::string target = type == S_IFLNK ? target_of(place.entry) : std::string(kStandIn) + place.entry;
  if (type == S_IFDIR) shadows_.everything = true;
  if (const int error = claim(place)) return error;
  if (type == 0 || type == S_IFLNK) place.content = place.entry;
  return type == 0 || symlink(target.c_str(), place.entry.c_str()) == 0 ? 0 : errno;
}

int Overlay::prepare_to_make(Place& place) {
  if (type_of(place.content) != 0) return EEXIST;
  if (!is_users(place.entry)) return 0;
  if (access(parent_of(place.entry).c_str(), W_OK) != 0) return errno;
  return stand_in(place);
}

int Overlay::prepare_to_write(Place& place, bool keep_content) {
  if (!is_users(place.content)) return 0;
  const mode_t type = type_of(place.content);
  if (type == 0) return ENOENT;
  if (type != S_IFREG) return 0;  // a device, a pipe or a socket holds nothing, and a folder cannot be written to
  const std::string copy = child_of(is_under(place.entry, kMemory) ? memory_scratch_ : scratch_, "copy");
  int error = stand_in(place);
  if (error == 0) error = copy_whole(place.content, copy, keep_content);
  if (error == 0 && std::rename(copy.c_str(), place.entry.c_str()) != 0) error = errno;
  if (error == 0) place.content = place.entry;
  unlink(copy.c_str());
  return error;
}

bool Overlay::is_empty(const std::string& folder) const {
  const std::optional<std::vector<FolderEntry>> changed = listing(folder);
  return std::ranges::all_of(changed ? *changed : entries_of(folder), is_dots);
}

int Overlay::remove(Place place, bool folder) {
  const mode_t type = type_of(place.content);
  if (type == 0) return ENOENT;
  if (folder != (type == S_IFDIR)) return folder ? ENOTDIR : EISDIR;
  if (folder && !is_empty(place.content)) return ENOTEMPTY;
  if (!is_users(place.entry)) return std::remove(place.entry.c_str()) == 0 ? 0 : errno;
  return access(parent_of(place.entry).c_str(), W_OK) == 0 ? claim(place) : errno;
}

int Overlay::rename(Place from, Place to, unsigned flags) {
  const mode_t type = type_of(from.content), replaced = type_of(to.content);
  if (type == 0) return ENOENT;
  if ((flags & ~RENAME_NOREPLACE) != 0) return EINVAL;
  if (replaced != 0 && flags != 0) return EEXIST;
  if (from.entry == to.entry) return 0;
  if (replaced != 0 && (type == S_IFDIR) != (replaced == S_IFDIR)) return type == S_IFDIR ? ENOTDIR : EISDIR;
  if (is_under(to.entry, from.content)) return EINVAL;
  // No stand-in may leave scratch. Programs answer this error by copying.
  const auto is_shared = [this](const std::string& path) { return !is_users(path) && !in_scratch(path); };
  if (is_shared(to.entry) && !is_shared(from.entry) && (is_users(from.content) || type != S_IFREG)) return EXDEV;
  for (const Place* place : {&from, &to}) {
    if (is_users(place->entry) && access(parent_of(place->entry).c_str(), W_OK) != 0) return errno;
  }
  int error = stand_in(from);
  if (error == 0) error = stand_in(to);
  if (error == 0 && replaced == S_IFDIR) error = remove(to, true);
  return error != 0 || std::rename(from.entry.c_str(), to.entry.c_str()) == 0 ? error : errno;
}

std::optional<std::vector<FolderEntry>> Overlay::listing(const std::string& folder) const {
  if (in_scratch(folder)) return entries_of(folder);
  const auto slots = slots_.find(folder);
  if (slots == slots_.end()) return std::nullopt;
  std::vector<FolderEntry> entries = entries_of(folder);
  std::erase_if(entries, [&](const FolderEntry& entry) { return slots->second.names.contains(entry.name); });
  for (FolderEntry& entry : entries_of(slots->second.folder)) {
    if (!is_dots(entry)) entries.push_back(std::move(entry));
  }
  return entries;
}

std::string Overlay::seen_as(const std::string& path) const {
  const std::size_t end = path.find('/', (is_under(path, scratch_) ? scratch_ : memory_scratch_).size() + 1);
  const auto owner = owner_.find(std::string_view(path).substr(0, end));
  return owner == owner_.end() || end == kNowhere ? path : child_of(owner->second, path.substr(end + 1));
}

void remove_scratch(const std::string& scratch) {
  for (const std::string& folder : {scratch, twin_of(scratch)}) {
    std::error_code failure, ignored;
    for (fs::recursive_directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
      if (entry->symlink_status(ignored).type() == fs::file_type::directory) chmod(entry->path().c_str(), 0700);
    }
    fs::remove_all(folder, ignored);
  }
}

}  // namespace gpuwhy::trial
