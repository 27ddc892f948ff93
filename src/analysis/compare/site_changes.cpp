// An edit moves the lines below it, so lines are paired by their order in their function where both runs have as many.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/compare/diff.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Two checkouts differ in their folders.
using Function = std::pair<std::string_view, std::string_view>;
Function function_of(const Site& site) { return {file_name(site.file), site.function}; }

using Lines = std::map<Function, std::set<int>>;
Lines lines_of(std::span<const GpuReport* const> gpus) {
  Lines lines;
  for (const GpuReport* gpu : gpus) {
    for (const Group& part : gpu->where.parts) lines[function_of(part.site)].insert(part.site.line);
  }
  return lines;
}

}  // namespace

std::vector<SiteChange> site_changes(std::span<const GpuReport* const> before,
                                     std::span<const GpuReport* const> after) {
  Lines earlier = lines_of(before), later = lines_of(after);
  if (earlier.empty() || later.empty()) return {};
  std::map<std::tuple<Function, int, std::string_view>, SiteChange> changes;
  for (const auto& [gpus, side] : {std::pair(before, &Change::before), std::pair(after, &Change::after)}) {
    for (const GpuReport* gpu : gpus) {
      for (const Group& part : gpu->where.parts) {
        const Function function = function_of(part.site);
        const std::set<int>&from = earlier[function], &to = later[function];
        Site site = part.site;
        if (side == &Change::before && from.size() == to.size()) {
          site.line = *std::next(to.begin(), std::distance(from.begin(), from.find(site.line)));
        }
        SiteChange& change = changes[{function, site.line, part.name}];
        change.name = part.name;
        change.site = site;
        change.time_ns.*side += gpu->per_step(part.spent.time_ns) / static_cast<double>(gpus.size());
        change.idle_ns.*side += gpu->per_step(part.spent.idle_ns) / static_cast<double>(gpus.size());
      }
    }
  }
  std::vector<SiteChange> rows;
  rows.reserve(changes.size());
  for (auto& [key, change] : changes) rows.push_back(std::move(change));
  std::ranges::stable_sort(rows, std::ranges::greater(),
                           [](const SiteChange& row) { return std::abs(row.total_ns().delta()); });
  return rows;
}

}  // namespace gpuwhy
