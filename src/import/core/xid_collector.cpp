#include "import/core/xid_collector.hpp"

#include <algorithm>

#include "model/xid_burst.hpp"

namespace gpuwhy {

bool XidCollector::add(XidEvent event) {
  if (!event.last_time) event.last_time = event.time;
  Kept& kept = kept_[{event.host, event.gpu, event.uuid, event.kind(), event.nonfatal}];
  if (kept.count != 0 && follows(events_[kept.latest], event)) {
    XidEvent& burst = events_[kept.latest];
    burst.lines += event.lines;
    burst.dropped += event.dropped;
    burst.dropped_lines += event.dropped_lines;
    burst.last_time = event.last_time;
    if (burst.process.empty()) burst.process = event.process;
    return true;
  }
  event.lines = std::max<std::int64_t>(event.lines, 1);
  if (events_.size() < room_ || kept.count < kAlwaysKept) {
    kept = {kept.count + 1, events_.size()};
    events_.push_back(std::move(event));
    return false;
  }
  XidEvent& latest = events_[kept.latest];
  event.dropped += latest.dropped + 1;
  event.dropped_lines += latest.dropped_lines + latest.lines;
  latest = std::move(event);
  return false;
}

}  // namespace gpuwhy
