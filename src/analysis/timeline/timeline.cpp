#include "analysis/timeline/timeline.hpp"

#include <algorithm>
#include <numeric>

namespace gpuwhy {

Timeline::Timeline(const Recording& recording, const Gpu& gpu)
    : recording_(&recording), gpu_(&gpu), order_(gpu.events.size()), class_index_(recording.names.size(), kNone) {
  std::iota(order_.begin(), order_.end(), 0);
  const auto earlier = [&](Index a, Index b) { return gpu.events[a].start < gpu.events[b].start; };
  if (!std::ranges::is_sorted(order_, earlier)) std::ranges::stable_sort(order_, earlier);
  for (const GpuEvent& event : gpu.events) classify(event.name, event.kind);
  for (const KernelTotals& totals : gpu.kernel_totals) classify(totals.name, EventKind::kernel);
}

void Timeline::classify(NameId id, EventKind kind) {
  if (class_index_[id] != kNone) return;
  class_index_[id] = static_cast<Index>(classes_.size());
  const bool on_device = kind == EventKind::copy_on_device || kind == EventKind::memset;
  classes_.push_back(kind == EventKind::kernel ? classify_kernel(name(id))
                                               : KernelClass{on_device ? Category::copy : Category::transfer});
}

const HostTimeline& Timeline::host() const {
  static const HostTimeline none;
  return gpu_->host == kNone ? none : recording_->hosts[gpu_->host];
}

Lane Timeline::lane_of(const GpuEvent& event) const {
  if (event.kind == EventKind::copy_on_device || event.kind == EventKind::memset) return Lane::compute;
  if (event.kind != EventKind::kernel) return Lane::transfer;
  const bool collective = event.collective != kNone || class_of(event.name).category == Category::communication;
  return collective ? Lane::communication : Lane::compute;
}

const HostCall* Timeline::launch_of(const GpuEvent& event) const {
  return event.launch < host().calls.size() ? &host().calls[event.launch] : nullptr;
}

Nanoseconds Timeline::issued_at(const GpuEvent& event) const {
  const HostCall* launch = launch_of(event);
  return launch != nullptr ? launch->start : event.start;
}

bool Timeline::from_graph(const GpuEvent& event) const { return event.in_graph; }

bool Timeline::has_label(const GpuEvent& event) const {
  return !gpu_->labels.empty() && gpu_->labels[&event - gpu_->events.data()] != kNone;
}

Index Timeline::range_of(const GpuEvent& event) const {
  if (has_label(event)) return gpu_->labels[&event - gpu_->events.data()];
  const HostCall* launch = launch_of(event);
  return launch != nullptr ? launch->range : kNone;
}

Index Timeline::replay_site(const GpuEvent& event) const {
  const HostCall* launch = launch_of(event);
  const Index of_call = event.in_graph && launch != nullptr ? site_at(launch->range) : kNone;
  return site(of_call).frame != kNone ? of_call : kNone;
}

const Frame* Timeline::library_frame(Index position) const {
  const CallSite& own = site(position);
  for (Index at = own.frame; at != kNone; at = recording_->frames[at].caller) {
    const Frame& frame = recording_->frames[at];
    if (frame.author == Author::machinery) continue;
    return name(frame.file) == own.file && frame.line == own.line ? nullptr : &frame;
  }
  return nullptr;
}

const CallSite& Timeline::site(Index site) const {
  static const CallSite unknown;
  return site == kNone ? unknown : recording_->sites[site];
}

}  // namespace gpuwhy
