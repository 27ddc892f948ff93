#include "model/warning.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kNames =
    "cut_off damaged_data long_window skipped_rows skipped_files duplicate_input unused_data missing_data "
    "limit_reached ambiguous_gpus ambiguous_values unreliable_times unknown_gpu gpu_fault shared_gpu not_traced "
    "no_telemetry missing_counters uncertain_counters tracer_overhead above_peak precision unexplained_stall "
    "no_throughput flag_not_applied incomplete_job unlike_runs uncertain_steps doubtful_baseline no_price "
    "not_measured server_warning other";
static_assert(std::count(kNames.begin(), kNames.end(), ' ') == static_cast<int>(WarningId::other));

}  // namespace

std::string_view name_of(WarningId id) { return split(kNames, ' ').at(static_cast<std::size_t>(id)); }

WarningId parse_warning_id(std::string_view name) {
  const std::vector<std::string_view> names = split(kNames, ' ');
  return static_cast<WarningId>(std::find(names.begin(), names.end() - 1, name) - names.begin());
}

void Warnings::add(Warning warning) {
  if (std::find(begin(), end(), warning) == end()) push_back(std::move(warning));
}

void Warnings::add_count(WarningId id, std::string_view text, std::int64_t count, std::string_view noun) {
  if (count != 0) add({id, fmt::format(fmt::runtime(text), format_count(count, noun))});
}

void Warnings::append(const Warnings& others) {
  for (const Warning& warning : others) add(warning);
}

std::vector<std::string> Warnings::texts() const {
  std::vector<std::string> texts;
  for (const Warning& warning : *this) texts.push_back(warning.text);
  return texts;
}

std::vector<std::string_view> Warnings::ids() const {
  std::vector<std::string_view> ids;
  for (const Warning& warning : *this) ids.push_back(name_of(warning.id));
  return ids;
}

}  // namespace gpuwhy
