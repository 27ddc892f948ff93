#include "import/core/sense/ranges.hpp"

#include <algorithm>
#include <unordered_map>

#include "model/frameworks/pytorch.hpp"

namespace gpuwhy::sense {
namespace {

// The ranges of one kind, as they come by thread and start.
struct Repeats {
  Index outer = kNone;  // the latest that lies in no other
  Index inner = kNone;  // the latest inside that one
  Index first_inner = kNone;
  int inners = 0;  // that lie apart
};

// Returns how many it clipped.
std::int64_t clip_ranges(std::vector<HostRange>& ranges, const StringPool& names) {
  std::unordered_map<std::uint64_t, Repeats> kinds;
  std::int64_t clipped = 0;
  for (Index i = 0; i < ranges.size(); ++i) {
    const HostRange& range = ranges[i];
    const bool is_step = range.kind == RangeKind::step && pytorch::is_profiler_step(names[range.name]);
    if (!is_step && (range.inputs == kNone || !pytorch::is_aten(names[range.name]))) continue;
    Repeats& repeats = kinds[is_step ? 0 : std::uint64_t{range.name} << 32 | range.inputs];
    HostRange* outer = repeats.outer == kNone ? nullptr : &ranges[repeats.outer];
    if (outer == nullptr || outer->thread != range.thread || range.end >= outer->end) {
      repeats = {i};
      continue;
    }
    if (repeats.inners > 0 && range.start < ranges[repeats.inner].end) continue;
    repeats.inner = i;
    if (repeats.inners++ == 0) repeats.first_inner = i;
    // One overload of an operator may call another, once.
    if (repeats.inners < 2 && !(is_step && range.start > outer->start && range.name != outer->name)) continue;
    const HostRange& next = ranges[repeats.first_inner];
    outer->end = is_step ? next.start : std::min(next.start, outer->start + (next.end - next.start));
    ++clipped;
    repeats = {i};
  }
  return clipped;
}

}  // namespace

void check_ranges(Recording& recording) {
  std::int64_t clipped = 0;
  for (HostTimeline& host : recording.hosts) {
    // Labels refer to ranges by position, which nesting them anew would change.
    if (host.label_count != 0) continue;
    const std::int64_t count = clip_ranges(host.ranges, recording.names);
    if (count != 0) nest(host);
    clipped += count;
  }
  recording.warnings.add_count(WarningId::unreliable_times, "clipped {} that outlasted later ones of the same kind",
                               clipped, "host range");
}

}  // namespace gpuwhy::sense
