#include "analysis/counters/coverage.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "analysis/counters/running_process.hpp"

namespace gpuwhy {
namespace {

// Shorter gaps are taken to be idle, which is what lets microsecond kernels be told from the gaps between them. Longer
// ones get a level of their own, so that work missing from the trace is not credited to its neighbours.
constexpr Nanoseconds kLongGap = 30 * kMicrosecond;
// Below this share of samples, context switches are a stray visitor's, such as a monitoring tool's.
constexpr double kLeastSharing = 0.005;
// Calls of a kind that differ in length by less than this factor are taken to do the same work at different clocks.
constexpr double kClockSwing = 1.4;
constexpr Nanoseconds kHeadLength = 3 * kMicrosecond;
constexpr Nanoseconds kTailLength = 10 * kMicrosecond;
constexpr Nanoseconds kShortestWithPhases = 25 * kMicrosecond;

struct PartStretch {
  Interval time;
  Index part = 0;
};

Nanoseconds overlap(Interval a, const CounterSample& b) { return std::min(a.end, b.end) - std::max(a.start, b.start); }

void sort_by_start(std::vector<PartStretch>& stretches) {
  std::ranges::sort(stretches, [](const auto& a, const auto& b) { return a.time.start < b.time.start; });
}

// The events in the window, ordered by start. Fills in their kinds.
std::vector<PartStretch> event_stretches(const Gpu& gpu, std::optional<Interval> window, std::vector<KindTime>& kinds) {
  std::unordered_map<std::uint64_t, Index> parts;
  std::vector<PartStretch> stretches;
  for (const GpuEvent& event : gpu.events) {
    if (event.end <= event.start || (window && (event.end <= window->start || event.start >= window->end))) continue;
    const auto [entry, added] = parts.try_emplace(std::uint64_t{event.name} << 32 | event.geometry, kinds.size());
    if (added) kinds.push_back({.kind = {event.name, event.geometry}});
    KindTime& kind = kinds[entry->second];
    ++kind.calls;
    kind.total_ns += static_cast<double>(event.end - event.start);
    stretches.push_back({{event.start, event.end}, entry->second});
  }
  sort_by_start(stretches);
  return stretches;
}

std::vector<PartStretch> with_long_gaps(const std::vector<PartStretch>& events, Index gap_part) {
  std::vector<PartStretch> all;
  Nanoseconds reach = events.front().time.start;
  for (const PartStretch& event : events) {
    if (event.time.start - reach >= kLongGap) all.push_back({{reach, event.time.start}, gap_part});
    all.push_back(event);
    reach = std::max(reach, event.time.end);
  }
  return all;
}

// Cuts the long events into phases, whose times it adds to their kinds. The result is ordered by start.
std::vector<PartStretch> in_phases(const std::vector<PartStretch>& stretches, std::vector<KindTime>& kinds) {
  std::vector<PartStretch> phases;
  for (const PartStretch& whole : stretches) {
    const bool is_event = whole.part < kinds.size();
    const auto add = [&](Phase phase, Interval time) {
      phases.push_back({time, whole.part * kPhaseCount + phase});
      if (is_event) kinds[whole.part].phase_ns[phase] += static_cast<double>(time.length());
    };
    Interval body = whole.time;
    if (is_event && body.length() >= kShortestWithPhases) {
      body = {body.start + kHeadLength, body.end - kTailLength};
      add(kHead, {whole.time.start, body.start});
      add(kTail, {body.end, whole.time.end});
    }
    add(kBody, body);
  }
  sort_by_start(phases);
  return phases;
}

// Only while the tracer was on is it known what a sample shows.
std::vector<const CounterSample*> usable_samples(const Gpu& gpu, Interval span) {
  std::vector<const CounterSample*> samples;
  auto traced = gpu.traced.begin();
  for (const CounterSample& sample : gpu.counters) {
    if (sample.end <= sample.start || sample.start < span.start || sample.end > span.end) continue;
    if (!samples.empty() && sample.end <= samples.back()->end) continue;
    while (traced != gpu.traced.end() && traced->end < sample.end) ++traced;
    if (gpu.traced.empty() || (traced != gpu.traced.end() && traced->start <= sample.start)) samples.push_back(&sample);
  }
  return samples;
}

// A call, and how much of it the samples cover.
struct PacedCall {
  Index part = 0;
  double length = 0;
  double sampled = 0;
};

std::vector<PacedCall> calls_by_length(const std::vector<PartStretch>& events,
                                       const std::vector<const CounterSample*>& samples) {
  std::vector<PacedCall> calls;
  calls.reserve(events.size());
  auto first = samples.begin();
  for (const PartStretch& event : events) {
    while (first != samples.end() && (*first)->end <= event.time.start) ++first;
    PacedCall& call = calls.emplace_back(PacedCall{event.part, static_cast<double>(event.time.length())});
    for (auto sample = first; sample != samples.end() && (*sample)->start < event.time.end; ++sample) {
      call.sampled += static_cast<double>(overlap(event.time, **sample));
    }
  }
  std::ranges::sort(calls, [](const PacedCall& a, const PacedCall& b) {
    return std::tie(a.part, a.length) < std::tie(b.part, b.length);
  });
  return calls;
}

// Under a power cap the clock swings, so the sampled rate gives a call's work only with the sampled calls' length.
// One kind can also hold calls of quite different sizes, so each size is paced by its own samples.
void add_paced_times(const std::vector<PacedCall>& calls, std::vector<KindTime>& kinds) {
  for (auto first = calls.begin(); first != calls.end();) {
    double total_ns = 0;
    double sampled_ns = 0;
    double sampled_calls = 0;
    auto call = first;
    for (; call != calls.end() && call->part == first->part && call->length <= first->length * kClockSwing; ++call) {
      total_ns += call->length;
      sampled_ns += call->sampled;
      sampled_calls += call->sampled / call->length;
    }
    const auto count = static_cast<double>(call - first);
    kinds[first->part].paced_ns += sampled_calls > 0 ? sampled_ns / sampled_calls * count : total_ns;
    first = call;
  }
}

// Walks samples and stretches together, both in order.
class SampleWalk {
 public:
  explicit SampleWalk(std::vector<PartStretch> stretches) : stretches_(std::move(stretches)) {}

  std::vector<Portion> portions_of(const CounterSample& sample) {
    for (; next_ < stretches_.size() && stretches_[next_].time.start < sample.end; ++next_) {
      open_.push_back(stretches_[next_]);
    }
    std::erase_if(open_, [&](const PartStretch& stretch) { return stretch.time.end <= sample.start; });
    std::vector<Portion> portions;
    portions.reserve(open_.size());
    const auto length = static_cast<float>(sample.end - sample.start);
    for (const PartStretch& stretch : open_) {
      portions.push_back({stretch.part, static_cast<float>(overlap(stretch.time, sample)) / length});
    }
    return portions;
  }

 private:
  std::vector<PartStretch> stretches_;
  std::vector<PartStretch> open_;
  std::size_t next_ = 0;
};

// Switches among the traced program's own processes cost it time too, but that is no other process's doing.
std::vector<RunningProcess> running_in(const std::vector<const CounterSample*>& samples,
                                       const std::vector<PartStretch>& events) {
  std::vector<Interval> times;
  times.reserve(events.size());
  for (const PartStretch& event : events) times.push_back(event.time);
  std::vector<RunningProcess> running = find_running_processes(samples, times);
  const auto foreign = static_cast<double>(std::ranges::count(running, RunningProcess::other));
  if (foreign < kLeastSharing * static_cast<double>(running.size()))
    running.assign(running.size(), RunningProcess::traced);
  return running;
}

// Sums of sampled time.
struct Sharing {
  double lost = 0;
  double switching = 0;
  double idle = 0;
  double idle_lost = 0;

  void add(RunningProcess holder, double length, double idle_share) {
    idle += idle_share * length;
    if (holder == RunningProcess::traced) return;
    lost += length;
    idle_lost += idle_share * length;
    if (holder == RunningProcess::switching) switching += length;
  }
};

}  // namespace

Coverage find_coverage(const Gpu& gpu, std::optional<Interval> window) {
  Coverage coverage;
  if (gpu.counters.empty()) return coverage;
  const std::vector<PartStretch> events = event_stretches(gpu, window, coverage.kinds);
  if (events.empty()) return coverage;

  Interval span = events.front().time;
  for (const PartStretch& event : events) span.end = std::max(span.end, event.time.end);
  const std::vector<const CounterSample*> samples = usable_samples(gpu, span);
  add_paced_times(calls_by_length(events, samples), coverage.kinds);
  const std::vector<RunningProcess> running = running_in(samples, events);
  const auto gap_part = static_cast<Index>(coverage.kinds.size());
  SampleWalk walk(in_phases(with_long_gaps(events, gap_part), coverage.kinds));
  Sharing sharing;

  for (std::size_t i = 0; i < samples.size(); ++i) {
    const CounterSample& sample = *samples[i];
    const auto length = static_cast<double>(sample.end - sample.start);
    std::vector<Portion> phases = walk.portions_of(sample);
    std::vector<Portion> portions = phases;
    for (Portion& portion : portions) portion.part /= kPhaseCount;
    double busy = 0;
    for (const Portion& portion : portions) {
      if (portion.part == gap_part) continue;
      busy += portion.share;
      coverage.kinds[portion.part].sampled_ns += portion.share * length;
      if (running[i] != RunningProcess::traced) coverage.kinds[portion.part].lost_ns += portion.share * length;
    }
    coverage.sampled_ns += sample.end - sample.start;
    sharing.add(running[i], length, std::max(0.0, 1 - busy));
    if (running[i] != RunningProcess::traced) continue;
    if (busy == 0) coverage.untraced_ns += sample.sm_active.value_or(0) * length;
    coverage.samples.push_back(&sample);
    coverage.rows.add(std::move(portions));
    coverage.phase_rows.add(std::move(phases));
  }

  if (!samples.empty() && samples.front()->context_switch_cycles) {
    const auto sampled = static_cast<double>(coverage.sampled_ns);
    coverage.others = {sharing.lost / sampled, sharing.switching / sampled,
                       sharing.idle > 0 ? sharing.idle_lost / sharing.idle : 0};
  }
  return coverage;
}

}  // namespace gpuwhy
