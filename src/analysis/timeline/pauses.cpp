#include "analysis/timeline/pauses.hpp"

#include <algorithm>

#include "analysis/timeline/idle_sites.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

bool names_call(std::string_view name, std::string_view words) {
  const std::vector<std::string_view> parts = split(words, ' ');
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

// Of the name of a range or a call.
PauseCause cause_named(std::string_view name) {
  constexpr std::string_view kPreparingCalls =
      "cudaMalloc cudaFree cudaHostAlloc hipMalloc hipFree ModuleLoad LibraryLoad GraphInstantiate "
      "cudaFuncGetAttributes LaunchKernel";
  if (pytorch::loads_data(name)) return PauseCause::loading;
  if (names_call(name, "cudaMemcpy hipMemcpy cuMemcpy")) return PauseCause::copying;
  if (pytorch::compiles(name) || names_call(name, kPreparingCalls)) return PauseCause::preparing;
  if (pytorch::waits_for_ranks(name)) return PauseCause::waiting;
  return pytorch::is_profiler(name) ? PauseCause::profiling : PauseCause::outside;
}

constexpr std::size_t kCauseCount = static_cast<std::size_t>(PauseCause::operators) + 1;

class Causes {
 public:
  explicit Causes(const Timeline& timeline) : timeline_(timeline), known_(timeline.recording().names.size()) {}

  PauseCause of(NameId id) {
    if (!known_[id]) known_[id] = cause_named(timeline_.name(id));
    return *known_[id];
  }

 private:
  const Timeline& timeline_;
  std::vector<std::optional<PauseCause>> known_;
};

// Calls `visit(pause, nanoseconds)` for each pause that `time` overlaps.
template <typename Visit>
void for_overlaps(const std::vector<Interval>& pauses, Interval time, Visit&& visit) {
  auto at = std::ranges::partition_point(pauses, [&](Interval p) { return p.end <= time.start; });
  for (; at != pauses.end() && at->start < time.end; ++at) {
    visit(at - pauses.begin(), std::min(at->end, time.end) - std::max(at->start, time.start));
  }
}

// For each pause, the most that one other GPU of this process worked in it.
std::vector<Nanoseconds> work_of_peers(const Timeline& timeline, const std::vector<Interval>& pauses) {
  std::vector<Nanoseconds> most(pauses.size());
  for (const Gpu& peer : timeline.recording().gpus) {
    if (&peer == &timeline.gpu() || peer.host == kNone || peer.host != timeline.gpu().host) continue;
    std::vector<Nanoseconds> busy(pauses.size());
    for (const GpuEvent& event : peer.events) {
      for_overlaps(pauses, {event.start, event.end}, [&](std::size_t p, Nanoseconds ns) { busy[p] += ns; });
    }
    for (std::size_t p = 0; p < pauses.size(); ++p) most[p] = std::max(most[p], busy[p]);
  }
  return most;
}

}  // namespace

bool was_queued(const Timeline& timeline, const Gap& gap) {
  constexpr Nanoseconds kLaunchLatency = 20 * kMicrosecond;
  const HostCall* launch = gap.next == kNone ? nullptr : timeline.launch_of(timeline[gap.next]);
  return launch != nullptr && launch->end + kLaunchLatency < gap.time.start;
}

std::vector<Pause> find_pauses(const Timeline& timeline, const Sweep& sweep) {
  std::vector<Pause> pauses;
  std::vector<Interval> times;
  for (std::size_t i = 0; i < sweep.gaps.size(); ++i) {
    if (sweep.gaps[i].time.length() < kShortestPause) continue;
    pauses.push_back({.gap = i});
    times.push_back(sweep.gaps[i].time);
  }
  if (pauses.empty()) return pauses;

  const HostTimeline& host = timeline.host();
  Causes causes(timeline);
  std::vector<std::array<Nanoseconds, kCauseCount>> spent(pauses.size());
  const auto add = [&](Interval time, PauseCause cause) {
    if (cause == PauseCause::outside) return;
    for_overlaps(times, time, [&](std::size_t p, Nanoseconds ns) { spent[p][static_cast<std::size_t>(cause)] += ns; });
  };
  std::optional<Interval> operators;  // from the first to the last
  for (Index i = 0; i < host.timed_ranges().size(); ++i) {
    const HostRange& range = host.ranges[i];
    if (range.kind == RangeKind::step) continue;
    if (range.kind == RangeKind::op) {
      const Interval before = operators.value_or(Interval{range.start, range.end});
      operators = {std::min(before.start, range.start), std::max(before.end, range.end)};
    }
    add({range.start, range.end}, causes.of(range.name));
    const bool nested = range.parent != kNone && host.ranges[range.parent].kind == RangeKind::op;
    if (range.kind == RangeKind::op && !nested) add({range.start, range.end}, PauseCause::operators);
    for_overlaps(times, {range.start, range.end}, [&](std::size_t p, Nanoseconds ns) {
      const HostRange* best = pauses[p].range == kNone ? nullptr : &host.ranges[pauses[p].range];
      const bool tighter = best == nullptr || range.end - range.start < best->end - best->start;
      if (2 * ns > times[p].length() && tighter) pauses[p].range = i;
    });
  }
  for (const HostCall& call : host.calls) add({call.start, call.end}, causes.of(call.name));

  const IdleSites idle(timeline);
  const std::vector<Nanoseconds> elsewhere = work_of_peers(timeline, times);
  for (std::size_t p = 0; p < pauses.size(); ++p) {
    spent[p][static_cast<std::size_t>(PauseCause::peer)] = elsewhere[p];
    if (was_queued(timeline, sweep.gaps[pauses[p].gap])) {
      spent[p][static_cast<std::size_t>(PauseCause::loading)] = 0;
      spent[p][static_cast<std::size_t>(PauseCause::queued)] = times[p].length();
    }
    const auto most = std::ranges::find_if(spent[p], [&](Nanoseconds ns) { return 2 * ns > times[p].length(); });
    // A profiler records operators throughout, but a program under `run` labels them only for as long as it likes.
    const bool recorded = operators && (timeline.recording().kind != SourceKind::run ||
                                        (times[p].start < operators->end && times[p].end > operators->start));
    const PauseCause otherwise = recorded ? PauseCause::outside : PauseCause::unrecorded;
    pauses[p].site =
        host.samples.empty() ? timeline.site_at(pauses[p].range) : idle.main_site(sweep.gaps[pauses[p].gap]);
    pauses[p].cause = most == spent[p].end() ? otherwise : static_cast<PauseCause>(most - spent[p].begin());
  }
  return pauses;
}

}  // namespace gpuwhy
