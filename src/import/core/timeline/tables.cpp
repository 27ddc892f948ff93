#include "import/core/timeline/tables.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Real files repeat an id a few times at most; a damaged one must not make the search quadratic.
constexpr int kMostCandidates = 64;
constexpr std::ptrdiff_t kNearby = 16;

}  // namespace

Geometry from_work_items(Geometry geometry) {
  for (std::size_t axis = 0; axis < geometry.grid.size(); ++axis) {
    const std::uint64_t block = std::max(geometry.block[axis], 1U);
    geometry.grid[axis] = static_cast<std::uint32_t>((geometry.grid[axis] + block - 1) / block);
  }
  return geometry;
}

std::vector<Interval> merged(std::vector<Interval> runs) {
  std::ranges::sort(runs, [](Interval a, Interval b) { return a.start < b.start; });
  std::vector<Interval> apart;
  for (const Interval& run : runs) {
    if (apart.empty() || apart.back().end < run.start) apart.push_back(run);
    apart.back().end = std::max(apart.back().end, run.end);
  }
  return apart;
}

void LaunchIndex::seal() {
  const auto before = [](const Entry& a, const Entry& b) { return a.correlation < b.correlation; };
  if (!std::ranges::is_sorted(entries_, before)) std::ranges::stable_sort(entries_, before);
}

std::vector<LaunchIndex::Entry>::const_iterator LaunchIndex::first(std::int64_t correlation) const {
  const auto before = [&](const Entry& other) { return other.correlation < correlation; };
  // Events come nearly in the order of their launches, so the answer is usually just past the last one.
  const auto near = entries_.begin() + static_cast<std::ptrdiff_t>(last_found_);
  const bool is_near = entries_.end() - near > kNearby && before(*near) && !before(near[kNearby]);
  const auto entry =
      is_near ? std::partition_point(near, near + kNearby, before) : std::ranges::partition_point(entries_, before);
  last_found_ = entry - entries_.begin();
  return entry != entries_.end() && entry->correlation == correlation ? entry : entries_.end();
}

Index LaunchIndex::find(std::int64_t correlation, Nanoseconds event_start, const std::vector<HostCall>& calls) const {
  const auto better = [&](Nanoseconds start, Nanoseconds best) {
    return best > event_start ? start < best : start > best && start <= event_start;
  };
  Index best = kNone;
  auto entry = first(correlation);
  for (int i = 0; i < kMostCandidates && entry != entries_.end() && entry->correlation == correlation; ++i, ++entry) {
    if (best == kNone || better(calls[entry->call].start, calls[best].start)) best = entry->call;
  }
  return best;
}

std::vector<bool> find_graph_launches(const StringPool& names) {
  std::vector<bool> found(names.size());
  for (NameId id = 0; id < found.size(); ++id) found[id] = contains(names[id], "GraphLaunch");
  return found;
}

}  // namespace gpuwhy
