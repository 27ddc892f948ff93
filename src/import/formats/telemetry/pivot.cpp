#include "import/formats/telemetry/pivot.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr Nanoseconds kNoTime = std::numeric_limits<Nanoseconds>::min();
constexpr std::size_t kMostOwners = 8 * Log::kMostGpus;
// A board's own row follows those of its instances.
constexpr std::uint32_t kBoardsLast = 1U << 31;

}  // namespace

std::uint32_t Pivot::owner_of(const Identity& who) {
  std::string key;
  who.write_board_key(key);
  const auto [found, added] = owner_by_key_.try_emplace(key + "\n" + who.mig_id, owners_.size());
  if (added) owners_.push_back(who);
  if (owners_.size() > kMostOwners) {
    throw Error(fmt::format("{} names more than {} GPUs and MIG instances", log_.name(), kMostOwners),
                "split it by host");
  }
  Identity& known = owners_[found->second];
  if (!who.tenant.empty()) known.tenant = who.tenant;
  for (const auto part : {&Identity::name, &Identity::pci, &Identity::host, &Identity::mig_profile}) {
    if ((known.*part).empty()) known.*part = who.*part;
  }
  return found->second;
}

Pivot::Series Pivot::series(const Identity& who, const Column& column) {
  const std::uint32_t owner = owner_of(who);
  const std::string key = fmt::format("{} {} {} {}", owner, column.rank, column.scale, column.meaning.flag);
  const auto [found, added] = series_by_key_.try_emplace(key, tracks_.size());
  if (added) tracks_.push_back({owner, column});
  return found->second;
}

void Pivot::add(Series series, std::optional<Nanoseconds> time, double value) {
  Track& track = tracks_[series];
  if (value <= 100) track.highest = std::max(track.highest, value);
  const Identity& who = owners_[track.owner];
  const Point point{time.value_or(kNoTime), value, series, track.owner + (who.mig_id.empty() ? kBoardsLast : 0)};
  if (track.column.meaning.metric == Metric::host_cpu_util) return cpu_by_host_[who.host].push_back(point);
  points_.add(point);
}

void Pivot::set(Row& row, const Point& point) const {
  const Track& track = tracks_[point.series];
  Column column = track.column;
  // DCGM 4.6 gives GPU_UTIL_RATIO in percent.
  if (column.meaning.metric == Metric::gpu_util && column.scale == 1 && track.highest > 1) column.scale = 0.01;
  row.set(column, point.value);
}

// The CPU's metrics may have a longer period than the GPUs', so the latest value holds.
void Pivot::add_cpu(Row& row, Nanoseconds time) const {
  auto host = cpu_by_host_.find(row.who.host);
  if (host == cpu_by_host_.end() && cpu_by_host_.size() == 1) {
    if (row.who.host.empty() || cpu_by_host_.contains("")) host = cpu_by_host_.begin();
  }
  if (host == cpu_by_host_.end()) return;
  const std::vector<Point>& points = host->second;
  auto after = std::ranges::partition_point(points, [&](const Point& p) { return p.time <= time; });
  if (after == points.begin()) return;
  for (const Nanoseconds latest = after[-1].time; after != points.begin() && after[-1].time == latest; --after) {
    set(row, after[-1]);
  }
}

void Pivot::flush() {
  for (auto& host : cpu_by_host_) std::ranges::stable_sort(host.second, earlier);
  Row row;
  std::optional<Point> first;  // of the row
  const auto end_row = [&](bool ends_poll) {
    add_cpu(row, first->time);
    log_.add(row);
    if (ends_poll) log_.end_poll();
  };
  points_.drain([&](const Point& point) {
    if (!first || earlier(*first, point)) {
      if (first) end_row(point.time != first->time);
      first = point;
      row.clear();
      row.who = owners_[tracks_[point.series].owner];
      if (point.time != kNoTime) row.reading.time = point.time;
    }
    set(row, point);
  });
  if (first) end_row(true);
}

}  // namespace gpuwhy::telemetry
