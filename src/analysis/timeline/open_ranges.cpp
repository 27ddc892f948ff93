#include "analysis/timeline/open_ranges.hpp"

#include <algorithm>

namespace gpuwhy {

OpenRanges::OpenRanges(const HostTimeline& host, std::function<bool(const HostRange&)> wanted)
    : host_(host), wanted_(std::move(wanted)) {
  for (Index i = 0; i < host.timed_ranges().size(); ++i) {
    if (wanted_(host.ranges[i])) threads_[host.ranges[i].thread].push_back(i);
  }
}

Index OpenRanges::on(std::uint32_t thread, Nanoseconds time) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return kNone;
  const auto after = std::ranges::upper_bound(found->second, time, {}, [&](Index i) { return host_.ranges[i].start; });
  if (after == found->second.begin()) return kNone;
  return enclosing(host_, *(after - 1), [&](const HostRange& range) { return range.end > time && wanted_(range); });
}

Index OpenRanges::anywhere(std::uint32_t thread, Nanoseconds time) const {
  Index best = on(thread, time);
  if (best != kNone) return best;
  const auto length = [&](Index range) { return host_.ranges[range].end - host_.ranges[range].start; };
  for (const auto& [other, ranges] : threads_) {
    const Index open = on(other, time);
    if (open != kNone && (best == kNone || length(open) < length(best))) best = open;
  }
  return best;
}

std::vector<Nanoseconds> moments_in(Interval time) {
  constexpr Nanoseconds kDistance = 50 * kMicrosecond, kMostLooks = 256;
  const Nanoseconds looks = std::clamp<Nanoseconds>(time.length() / kDistance, 1, kMostLooks);
  const Nanoseconds distance = time.length() / looks;
  std::vector<Nanoseconds> moments(looks);
  for (Nanoseconds i = 0; i < looks; ++i) moments[i] = time.start + i * distance + distance / 2;
  return moments;
}

}  // namespace gpuwhy
