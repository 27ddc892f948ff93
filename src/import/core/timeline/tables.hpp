// What every importer of a timeline needs while it fills a Recording.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

// These leave room to add a duration to a start, and to subtract any two times.
inline constexpr Nanoseconds kMaxTime = Nanoseconds{1} << 61;
inline constexpr Nanoseconds kMaxDuration = kSecond * 86'400 * 30;

// A size or count; 0 if it is missing or out of range.
inline std::uint32_t to_size(std::optional<std::int64_t> value) {
  return value > 0 && value <= std::numeric_limits<std::uint32_t>::max() ? static_cast<std::uint32_t>(*value) : 0;
}

// A property of a device, such as its number of SMs; nothing if it is missing or out of range.
inline std::optional<int> to_property(std::optional<std::int64_t> value, int least = 1) {
  return value >= least && value < (1 << 24) ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

// Keeps each distinct value once in one of a recording's tables.
template <typename Value, std::vector<Value> Recording::*kTable>
class DistinctTable {
 public:
  explicit DistinctTable(Recording& recording) : values_(recording.*kTable) {
    for (Index i = 0; i < values_.size(); ++i) indices_.emplace(values_[i], i);
  }

  Index intern(const Value& value) {
    const auto [entry, added] = indices_.try_emplace(value, static_cast<Index>(values_.size()));
    if (added) values_.push_back(value);
    return entry->second;
  }

 private:
  std::vector<Value>& values_;
  std::map<Value, Index> indices_;
};
using GeometryTable = DistinctTable<Geometry, &Recording::geometries>;
using CollectiveTable = DistinctTable<Collective, &Recording::collectives>;

// AMD's runtime counts a grid in work-items; the model counts it in workgroups.
Geometry from_work_items(Geometry geometry);

// In order, with those that touch or overlap made one.
std::vector<Interval> merged(std::vector<Interval> runs);

// Finds the call that launched a GPU event by the correlation id that they share.
class LaunchIndex {
 public:
  void add(std::int64_t correlation, Index call) { entries_.push_back({correlation, call}); }
  void seal();  // after the last add

  bool contains(std::int64_t correlation) const { return first(correlation) != entries_.end(); }
  // Of several calls with that id, the last to begin before the event did. kNone if there is none.
  Index find(std::int64_t correlation, Nanoseconds event_start, const std::vector<HostCall>& calls) const;

 private:
  struct Entry {
    std::int64_t correlation;
    Index call;
  };
  std::vector<Entry>::const_iterator first(std::int64_t correlation) const;

  std::vector<Entry> entries_;
  mutable std::size_t last_found_ = 0;
};

// By NameId: whether it names a call that replays a CUDA or HIP graph.
std::vector<bool> find_graph_launches(const StringPool& names);

}  // namespace gpuwhy
