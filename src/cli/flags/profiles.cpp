#include "cli/flags/profiles.hpp"

#include <algorithm>
#include <filesystem>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "import/config/bench_result.hpp"

namespace gpuwhy {
namespace {

// Empty if there is no home folder.
std::string profile_folder() {
  if (const std::string data = environment("XDG_DATA_HOME"); data.starts_with('/')) return data + "/gpuwhy/profiles";
  const std::string home = environment("HOME");
  return home.starts_with('/') ? home + "/.local/share/gpuwhy/profiles" : "";
}

}  // namespace

std::string save_profile(std::string_view gpu_name, std::string_view json) {
  const std::string folder = profile_folder();
  if (folder.empty()) throw Error("there is no home folder", "set HOME or XDG_DATA_HOME");
  std::string name = lower(gpu_name);
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  std::string path = fmt::format("{}/{}.json", folder, name);
  std::error_code ignored;  // writing the file says why
  std::filesystem::create_directories(folder, ignored);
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
  const std::string folder = profile_folder();
  for (const std::string& name : names_in_folder(folder)) {
    if (!name.ends_with(".json")) continue;
    try {
      profiles.push_back(read_bench_profile(folder + '/' + name));
    } catch (const Error& error) {
      print_notice(
          fmt::format("ignoring a saved profile: {}. Delete it, or run gpuwhy bench peak again.", error.what()));
    }
  }
  return profiles;
}

}  // namespace gpuwhy
