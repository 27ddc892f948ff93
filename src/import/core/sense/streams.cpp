#include "import/core/sense/streams.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/sense/events.hpp"

namespace gpuwhy::sense {
namespace {

constexpr Nanoseconds kClockSlack = 10 * kMicrosecond;
// A dependent launch lets a kernel or two start early, and end early if they need nothing from the one before.
constexpr int kSureWitnesses = 3;
constexpr double kLonger = 2, kFarLonger = 10;

Nanoseconds length_of(const GpuEvent& event) { return event.end - event.start; }

// Where a profiler gives no stream, the readers leave 0. AMD's give a kernel's queue, which may be 0, and no copy's.
bool has_stream(const Recording& recording, const Gpu& gpu, const GpuEvent& event) {
  if (event.migration) return false;
  if (event.stream != 0 || recording.kind == SourceKind::run) return true;
  return gpu.device.vendor == Vendor::amd ? event.kind == EventKind::kernel : recording.framework == Framework::pytorch;
}

// The branches of a graph run side by side, whatever stream they are filed under.
bool launched_together(const GpuEvent& a, const GpuEvent& b) {
  return a.launch == b.launch && (a.launch != kNone || (a.in_graph && b.in_graph));
}

// How many events met one fate, and the longest of them as it was recorded.
struct Tally {
  std::int64_t count = 0;
  GpuEvent longest;

  void add(const GpuEvent& event) {
    if (count++ == 0 || length_of(event) > length_of(longest)) longest = event;
  }
  void warn(Recording& recording, std::string_view verb, std::string_view why) const {
    if (count == 0) return;
    recording.warnings.add(WarningId::unreliable_times, "{} {} that {}: {}, recorded as {}{}", verb,
                           format_count(count, "GPU event"), why, shorten(recording.names[longest.name], 80),
                           format_duration(static_cast<double>(length_of(longest))), count > 1 ? ", and so on" : "");
  }
};

struct Fates {
  Tally clipped, skipped, doubted;
};

class StreamCheck {
 public:
  // `events` are those of one stream, by their start.
  StreamCheck(std::span<GpuEvent* const> events, std::span<const HostCall> calls) : events_(events), calls_(calls) {}

  void clip(Tally& clipped) {
    const std::vector<Suspect> suspects = find_suspects();
    if (suspects.empty()) return;
    const std::map<Kind, Calls> kinds = calls_of(suspects);
    const auto calls = [&](const Suspect& suspect) -> const Calls& { return kinds.at(kind_of(*events_[suspect.at])); };
    // Where a kernel does so call after call, this is no one stream, and a kernel that ran once may overlap too.
    const bool shared = std::ranges::any_of(suspects, [&](const Suspect& suspect) {
      return calls(suspect).suspects > 1 && suspect.witnesses == kSureWitnesses && !is_wild(suspect, calls(suspect));
    });
    std::vector<std::pair<GpuEvent*, Interval>> mended;
    for (const Suspect& suspect : suspects) {
      const Calls& like = calls(suspect);
      const bool alone = like.lengths.size() == 1;
      if (alone ? shared || suspect.witnesses < kSureWitnesses : !is_wild(suspect, like)) continue;
      mended.emplace_back(events_[suspect.at], mended_time(suspect, like.usual()));
    }
    for (const auto& [event, time] : mended) {
      clipped.add(*event);
      event->start = time.start;
      event->end = time.end;
    }
  }

  // The first or last event, if it lies far from its neighbour and was launched on the other side of it.
  std::vector<const GpuEvent*> out_of_turn() const {
    constexpr Nanoseconds kFar = 10 * kMillisecond;
    const auto swapped = [&](std::size_t at) {
      return events_[at + 1]->start - events_[at]->end > kFar && launched_before(*events_[at + 1], *events_[at]);
    };
    std::vector<const GpuEvent*> found;
    if (events_.size() < 4) return found;
    if (swapped(0)) found.push_back(events_.front());
    if (swapped(events_.size() - 2)) found.push_back(events_.back());
    return found;
  }

  // Nothing can refute the last event, which may have hung. This is whether it dwarfs the stream and its own kind.
  bool ends_doubtfully() const {
    const GpuEvent& last = *events_.back();
    if (length_of(last) <= last.start - events_.front()->start) return false;
    Nanoseconds longest = 0;
    for (const GpuEvent* event : events_.first(events_.size() - 1)) {
      if (kind_of(*event) == kind_of(last)) longest = std::max({longest, length_of(*event), kClockSlack});
    }
    return longest > 0 && length_of(last) > 100 * longest;
  }

 private:
  using Kind = std::tuple<NameId, Index, std::uint64_t>;

  struct Suspect {
    std::size_t at = 0;
    std::size_t first_witness = 0;
    int witnesses = 0;  // later events that it outlasts, up to kSureWitnesses
  };

  // All those of one kind.
  struct Calls {
    std::vector<Nanoseconds> lengths;  // in order
    std::size_t suspects = 0;
    Nanoseconds longest_sound = 0;

    Nanoseconds usual() const { return lengths[(lengths.size() - 1) / 2]; }
  };

  static Kind kind_of(const GpuEvent& event) { return {event.name, event.geometry, event.bytes}; }

  bool launched_before(const GpuEvent& a, const GpuEvent& b) const {
    if (a.launch == kNone || b.launch == kNone) return false;
    return calls_[a.launch].thread == calls_[b.launch].thread && calls_[a.launch].start < calls_[b.launch].start;
  }

  std::vector<Suspect> find_suspects() const {
    constexpr int kMostLooks = 64;
    std::vector<Suspect> suspects;
    std::size_t others = 0;  // the first event after those of the present one's launch
    for (std::size_t at = 0; at < events_.size(); ++at) {
      const GpuEvent& event = *events_[at];
      others = std::max(others, at + 1);
      while (others < events_.size() && launched_together(event, *events_[others])) ++others;
      Suspect suspect{at};
      for (std::size_t next = others; next < std::min(events_.size(), others + kMostLooks); ++next) {
        const GpuEvent& later = *events_[next];
        if (later.start >= event.end || suspect.witnesses == kSureWitnesses) break;
        if (later.start == event.start || later.end + kClockSlack >= event.end) continue;
        if (!launched_together(event, later) && suspect.witnesses++ == 0) suspect.first_witness = next;
      }
      if (suspect.witnesses > 0) suspects.push_back(suspect);
    }
    return suspects;
  }

  std::map<Kind, Calls> calls_of(const std::vector<Suspect>& suspects) const {
    std::map<Kind, Calls> kinds;
    std::vector<bool> suspected(events_.size());
    for (const Suspect& suspect : suspects) {
      ++kinds[kind_of(*events_[suspect.at])].suspects;
      suspected[suspect.at] = true;
    }
    for (std::size_t at = 0; at < events_.size(); ++at) {
      const auto kind = kinds.find(kind_of(*events_[at]));
      if (kind == kinds.end()) continue;
      kind->second.lengths.push_back(length_of(*events_[at]));
      if (!suspected[at]) kind->second.longest_sound = std::max(kind->second.longest_sound, length_of(*events_[at]));
    }
    for (auto& [kind, calls] : kinds) std::ranges::sort(calls.lengths);
    return kinds;
  }

  // The weaker the sign, the further the event must stand out among the calls of its kind.
  bool is_wild(const Suspect& suspect, const Calls& calls) const {
    const auto length = static_cast<double>(length_of(*events_[suspect.at]));
    if (suspect.witnesses < kSureWitnesses) return length > kFarLonger * std::max(calls.usual(), calls.longest_sound);
    const bool is_habit = 2 * calls.suspects > calls.lengths.size();
    return length > (is_habit ? kFarLonger : kLonger) * calls.usual();
  }

  // Either end may be the wrong one. The event keeps the other, and gets no more than its usual length.
  Interval mended_time(const Suspect& suspect, Nanoseconds usual) const {
    const GpuEvent& event = *events_[suspect.at];
    const GpuEvent& next = *events_[suspect.first_witness];
    const auto after = std::ranges::partition_point(events_, [&](const GpuEvent* e) { return e->start < event.end; });
    const Nanoseconds room_at_start = next.start - event.start;
    const Nanoseconds room_at_end = event.end - after[-1]->end;
    const bool launches_tell = launched_before(next, event) || launched_before(event, next);
    const bool start_is_wrong = launches_tell ? launched_before(next, event)
                                              : room_at_end >= 0 && room_at_start > kFarLonger * (room_at_end + usual);
    if (start_is_wrong) return {event.end - std::clamp<Nanoseconds>(room_at_end, 0, usual), event.end};
    return {event.start, event.start + std::min(room_at_start, usual)};
  }

  std::span<GpuEvent* const> events_;
  std::span<const HostCall> calls_;
};

void check_streams_of(const Recording& recording, Gpu& gpu, Fates& fates) {
  std::map<std::uint32_t, std::vector<GpuEvent*>> streams;
  for (GpuEvent& event : gpu.events) {
    if (has_stream(recording, gpu, event)) streams[event.stream].push_back(&event);
  }
  std::span<const HostCall> calls;
  if (gpu.host != kNone) calls = recording.hosts[gpu.host].calls;
  std::vector<Index> skipped;
  for (auto& [stream, events] : streams) {
    const auto put_in_order = [&events = events] {
      if (!std::ranges::is_sorted(events, {}, &GpuEvent::start)) std::ranges::stable_sort(events, {}, &GpuEvent::start);
    };
    put_in_order();
    const std::int64_t before = fates.clipped.count;
    StreamCheck check(events, calls);
    check.clip(fates.clipped);
    if (fates.clipped.count != before) put_in_order();
    for (const GpuEvent* event : check.out_of_turn()) {
      fates.skipped.add(*event);
      skipped.push_back(static_cast<Index>(event - gpu.events.data()));
    }
    if (check.ends_doubtfully()) fates.doubted.add(*events.back());
  }
  erase_events(gpu, skipped);
}

}  // namespace

void check_streams(Recording& recording) {
  Fates fates;
  for (Gpu& gpu : recording.gpus) check_streams_of(recording, gpu, fates);
  fates.clipped.warn(recording, "clipped", "outlasted later work on the same stream");
  fates.skipped.warn(recording, "skipped", "lay far out of the order of launches on the same stream");
  fates.doubted.warn(recording, "kept", "ended a stream and either hung or had a wrong end");
}

}  // namespace gpuwhy::sense
