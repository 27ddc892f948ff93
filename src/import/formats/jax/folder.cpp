#include "import/formats/jax/folder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/calendar.hpp"
#include "base/text.hpp"
#include "model/units.hpp"

namespace gpuwhy::jax {
namespace {

constexpr std::string_view kEndings[] = {".xplane.pb", ".trace.json", "perfetto_trace.json"};  // the fullest first
constexpr std::size_t kPerfetto = 2;
constexpr std::size_t kNotOurs = 3;

struct FileName {
  std::size_t form = kNotOurs;
  std::string_view host;
};

FileName parse_file_name(std::string_view path) {
  std::string_view name = file_name(path);
  for (const std::string_view packing : {".gz", ".zst"}) {
    if (name.ends_with(packing)) name.remove_suffix(packing.size());
  }
  if (contains(name, ".pt.trace.json")) return {};  // PyTorch's
  for (std::size_t form = 0; form < kNotOurs; ++form) {
    if (name.ends_with(kEndings[form])) return {form, name.substr(0, name.size() - kEndings[form].size())};
  }
  return {};
}

std::optional<Nanoseconds> time_of_run(std::string_view folder) {
  std::string_view name = file_name(folder);
  const std::optional<WrittenTime> time = take_time(name, {"%Y_%m_%d_%H_%M_%S"});
  const std::optional<std::int64_t> days = time && name.empty() ? days_since_epoch(time->date) : std::nullopt;
  return time && days ? std::optional(*days * kDay + time->time_of_day) : std::nullopt;
}

std::set<std::string> hosts_in(const std::string& folder) {
  std::set<std::string> hosts;
  for (const std::string& file : list_folder(folder).files) {
    if (const FileName name = parse_file_name(file); name.form < kPerfetto) hosts.emplace(name.host);
  }
  return hosts;
}

}  // namespace

std::string host_of_file(std::string_view path) {
  const FileName name = parse_file_name(path);
  return name.form < kPerfetto ? std::string(name.host) : "";
}

void put_fullest_first(std::vector<std::string>& paths) {
  std::vector<std::string*> places;
  std::vector<std::string> own;
  for (std::string& path : paths) {
    if (parse_file_name(path).form == kNotOurs) continue;
    places.push_back(&path);
    own.push_back(path);
  }
  std::ranges::stable_sort(own, {}, [](const std::string& path) { return parse_file_name(path).form; });
  for (std::size_t i = 0; i < own.size(); ++i) *places[i] = std::move(own[i]);
}

void absorb_twins(Input& input) {
  const FileName own = parse_file_name(input.name());
  for (const std::string& file : input.siblings()) {
    const FileName other = parse_file_name(file);
    const bool is_twin =
        other.form == kPerfetto ? other.host.empty() : other.form != kNotOurs && other.host == own.host;
    if (is_twin && other.form > own.form) input.absorb(file);
  }
}

bool leads_to_runs(std::string_view folder) {
  return folder.ends_with("plugins/profile") ||
         (folder.ends_with("/plugins") && is_folder(std::string(folder) + "/profile"));
}

// Each host names the folder after its own clock, so one run may lie in several.
std::vector<std::string> take_earlier_runs(std::vector<std::string>& folders) {
  constexpr Nanoseconds kSameRun = 120 * kSecond;
  std::map<Nanoseconds, std::string, std::greater<>> dated;
  for (const std::string& folder : folders) {
    if (const std::optional<Nanoseconds> time = time_of_run(folder)) dated.emplace(*time, folder);
  }
  std::vector<std::string> earlier;
  std::set<std::string> seen;
  std::optional<Nanoseconds> latest;
  for (const auto& [time, folder] : dated) {
    std::set<std::string> hosts = hosts_in(folder);
    if (hosts.empty()) continue;
    latest = latest.value_or(time);
    seen.merge(hosts);  // which leaves those that were seen
    if (!earlier.empty() || !hosts.empty() || *latest - time > kSameRun) earlier.push_back(folder);
  }
  std::erase_if(folders, [&](const std::string& folder) { return std::ranges::count(earlier, folder) != 0; });
  return earlier;
}

}  // namespace gpuwhy::jax
