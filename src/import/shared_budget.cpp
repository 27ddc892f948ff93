#include "import/shared_budget.hpp"

#include <algorithm>

#include "import/core/xid_collector.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kShortestTrack = 16;

}  // namespace

void SharedBudget::admit(std::span<Recording> recordings) {
  Recording& latest = recordings.back();
  if (incidents_ + latest.xids.size() > XidCollector::kRoom) {
    XidCollector collector(XidCollector::kRoom - std::min(incidents_, XidCollector::kRoom));
    for (XidEvent& event : latest.xids) collector.add(std::move(event));
    latest.xids = collector.take();
  }
  incidents_ += latest.xids.size();

  thin(latest, recordings.size() > 1);
  while (readings_ > kReadings && track_limit_ > kShortestTrack) {
    track_limit_ = std::max(track_limit_ * 3 / 4, kShortestTrack);
    readings_ = 0;
    for (Recording& recording : recordings) thin(recording, true);
  }
}

// Beside a timeline, readings are matched with its kernels, and are the smaller part.
void SharedBudget::thin(Recording& recording, bool shares) {
  for (Gpu& gpu : recording.gpus) {
    if (!gpu.events.empty()) continue;
    if (shares) gpu.telemetry.limit_track(track_limit_);
    readings_ += gpu.telemetry.track().size();
  }
}

}  // namespace gpuwhy
