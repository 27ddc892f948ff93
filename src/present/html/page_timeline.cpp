#include "present/html/page_timeline.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "present/html/page_tracks.hpp"

namespace gpuwhy {
namespace {

struct PackedSlices {
  std::vector<Nanoseconds> lengths;
  std::vector<std::size_t> kinds;
  std::vector<std::size_t> groups;
};

std::size_t kind_of(const Slice& slice, std::size_t kernels) {
  return (slice.kernel < kernels ? slice.kernel + 1 : 0) * kLineCount + static_cast<std::size_t>(slice.line);
}

// Keeps the first `exact` slices, and sums the others over stretches of at least `stretch`.
PackedSlices pack(std::span<const Slice> slices, std::size_t kernels, std::size_t exact, Nanoseconds stretch) {
  PackedSlices packed;
  std::map<std::size_t, Nanoseconds> sums;
  Nanoseconds filled = 0;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    if (slices[i].time.length() > 0) sums[kind_of(slices[i], kernels)] += slices[i].time.length();
    filled += slices[i].time.length();
    // A long slice gets a stretch of its own, so that it is not smeared over its neighbours.
    const bool closes =
        i < exact || filled >= stretch || i + 1 == slices.size() || slices[i + 1].time.length() >= stretch;
    if (!closes || sums.empty()) continue;
    for (const auto& [kind, length] : sums) {
      packed.kinds.push_back(kind);
      packed.lengths.push_back(length);
    }
    if (i >= exact) packed.groups.push_back(sums.size());
    sums.clear();
    filled = 0;
  }
  return packed;
}

PackedSlices pack_within(std::span<const Slice> slices, Nanoseconds window, const TimelineBudget& budget) {
  if (slices.size() <= budget.slices) return pack(slices, budget.kernels, slices.size(), 0);
  for (Nanoseconds stretch = window / 4096 + 1;; stretch *= 2) {
    PackedSlices packed = pack(slices, budget.kernels, budget.slices / 2, stretch);
    if (packed.lengths.size() <= budget.slices || stretch > window / 2) return packed;
  }
}

}  // namespace

void write_timeline(JsonWriter& json, const GpuReport& report, const TimelineBudget& budget) {
  const WindowClock clock(report.timeline->slices);
  const PackedSlices packed = pack_within(report.timeline->slices, clock.length(), budget);
  json.field("lengths", packed.lengths);
  json.field("kinds", packed.kinds);
  json.field("groups", packed.groups);
  // More steps or breaks than this would be narrower than a pixel wherever kernels are still shown one by one.
  const std::size_t most = budget.slices / 8;
  json.array("steps", [&] {
    for (const Interval& step :
         std::span(report.timeline->steps).first(std::min(report.timeline->steps.size(), most))) {
      json.value(std::vector{clock(step.start), clock(step.end)});
    }
  });
  json.field("breaks", clock.breaks(most));
  json.objects("tracks", tracks_of(*report.timeline, report.peaks, clock, budget.track_values),
               [&](JsonWriter& json, const Track& track) {
                 json.field("label", track.label);
                 json.field("unit", track.unit);
                 json.field("full", track.full);
                 json.field("values", track.values);
               });
}

}  // namespace gpuwhy
