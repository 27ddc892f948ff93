// One GPU's events in order, with what their names say and where on the host they came from.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/kernels/kernel_class.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// When events overlap, the time belongs to the first of these that is running.
enum class Lane : std::uint8_t { compute, communication, transfer };

class Timeline {
 public:
  Timeline(const Recording& recording, const Gpu& gpu);

  const Recording& recording() const { return *recording_; }
  const Gpu& gpu() const { return *gpu_; }
  const HostTimeline& host() const;  // empty if the host was not recorded
  std::string_view name(NameId id) const { return recording_->names[id]; }

  // Positions in this timeline count events by their start.
  Index size() const { return static_cast<Index>(order_.size()); }
  const GpuEvent& operator[](Index position) const { return gpu_->events[order_[position]]; }

  // For the name of any event or kernel total of this GPU.
  const KernelClass& class_of(NameId name) const { return classes_[class_index_[name]]; }
  Lane lane_of(const GpuEvent& event) const;
  const HostCall* launch_of(const GpuEvent& event) const;
  Nanoseconds issued_at(const GpuEvent& event) const;  // when its launch began, or else when it did
  bool from_graph(const GpuEvent& event) const;
  // The innermost host range that the event came from: its label, or else the range around its launch.
  Index range_of(const GpuEvent& event) const;
  bool has_label(const GpuEvent& event) const;
  Index site_at(Index range) const { return range == kNone ? kNone : host().ranges[range].site; }
  // Where the host replayed the event's graph, which is not where its kernels were written. kNone if no line is known.
  Index replay_site(const GpuEvent& event) const;
  const CallSite& site(Index site) const;  // all empty for kNone
  // The innermost frame of a site that is not machinery, if it is a library's and not the site's own; else null.
  const Frame* library_frame(Index site) const;
  const Site& site_of(Index range) const { return site(site_at(range)); }

 private:
  void classify(NameId name, EventKind kind);

  const Recording* recording_;
  const Gpu* gpu_;
  std::vector<Index> order_;
  std::vector<Index> class_index_;
  std::vector<KernelClass> classes_;
};

// The first range, from `range` outwards, that `wanted` accepts; kNone if there is none.
template <typename Predicate>
Index enclosing(const HostTimeline& host, Index range, Predicate&& wanted) {
  constexpr int kDeepest = 512;  // bounds the walk in a trace nested beyond reason
  for (int depth = 0; range != kNone && depth < kDeepest; ++depth) {
    if (wanted(host.ranges[range])) return range;
    range = host.ranges[range].parent;
  }
  return kNone;
}

}  // namespace gpuwhy
