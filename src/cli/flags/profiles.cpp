#include "cli/flags/profiles.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/config/bench_result.hpp"

namespace gpuwhy {
namespace {

std::optional<std::string> profile_folder() {
  const char* data = std::getenv("XDG_DATA_HOME");
  const char* home = std::getenv("HOME");
  if (data != nullptr && data[0] == '/') return std::string(data) + "/gpuwhy/profiles";
  if (home != nullptr && home[0] == '/') return std::string(home) + "/.local/share/gpuwhy/profiles";
  return std::nullopt;
}

std::vector<std::string> saved_profiles() {
  std::vector<std::string> paths;
  const std::optional<std::string> folder = profile_folder();
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(folder ? opendir(folder->c_str()) : nullptr, closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (std::string_view(entry->d_name).ends_with(".json")) paths.push_back(*folder + '/' + entry->d_name);
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace

std::string save_profile(std::string_view gpu_name, std::string_view json) {
  const std::optional<std::string> folder = profile_folder();
  if (!folder) throw Error("there is no home folder", "set HOME or XDG_DATA_HOME");
  std::string name = lower(gpu_name);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  std::string path = fmt::format("{}/{}.json", *folder, name);
  // If a folder cannot be made, writing the file says why.
  for (auto slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    mkdir(path.substr(0, slash).c_str(), 0777);
  }
  write_file(path, json);
  return path;
}

void ProfileFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--profile", "FILE", "Ceilings from this result of bench peak, in place of the saved one", &file});
  options.push_back({"--no-profile", "", "Ignore what bench peak saved", &none});
}

std::vector<Attainable> ProfileFlags::profiles() const {
  if (file && none) throw Error("--profile and --no-profile contradict each other", "give one of them");
  if (file) return {read_bench_profile(*file)};
  std::vector<Attainable> profiles;
  if (none) return profiles;
  for (const std::string& path : saved_profiles()) {
    try {
      profiles.push_back(read_bench_profile(path));
    } catch (const Error& error) {
      print_notice(
          fmt::format("ignoring a saved profile: {}. Delete it, or run gpuwhy bench peak again.", error.what()));
    }
  }
  return profiles;
}

}  // namespace gpuwhy
