#include "analysis/plan/host_time.hpp"

#include <algorithm>
#include <utility>

#include "analysis/findings/signs/idle_time.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr double kLongestUnblocked = 2;  // times the usual call; a longer one waited for room in the queue
constexpr double kWakingShare = 0.05;
constexpr Nanoseconds kClockSlack = 10 * kMicrosecond;

Chore chore_during(const Timeline& timeline, const Pause& pause, double ns) {
  if (pause.cause == PauseCause::loading || timeline.site(pause.site).module == pytorch::kLoader) return Chore::loading;
  if (ns < kShortestAbsence) return Chore::launching;
  switch (pause.cause) {
    case PauseCause::preparing:
      return Chore::compiling;
    case PauseCause::peer:
    case PauseCause::waiting:
    case PauseCause::profiling:
      return Chore::fixed;
    case PauseCause::operators:
      return ns < kShortestStall ? Chore::launching : Chore::own_work;
    default:
      return Chore::own_work;
  }
}

}  // namespace

HostClock::HostClock(const Account& account, const Window& window) : account_(account) {
  const Timeline& timeline = account.timeline;
  std::vector<double> lengths;
  Nanoseconds first = window.parts.front().start;
  for (Index i = 0; i < timeline.size(); ++i) {
    const HostCall* call = timeline.launch_of(timeline[i]);
    if (call == nullptr || timeline[i].end <= window.parts.front().start) continue;
    first = std::min(first, call->start);
    lengths.push_back(static_cast<double>(call->end - call->start));
  }
  // Where the queue is always full, every launch waits.
  constexpr double kSlowestCallNs = 15'000;
  if (!lengths.empty()) usual_call_ns_ = std::min(quantile(std::move(lengths), 0.25), kSlowestCallNs);

  std::vector<bool> seen(timeline.recording().names.size());
  kinds_.resize(seen.size());
  for (const HostCall& call : timeline.host().calls) {
    if (call.end < first) continue;
    calls_.push_back(&call);
    if (seen[call.name]) continue;
    seen[call.name] = true;
    const std::string name = lower(timeline.name(call.name));
    const bool pooled = contains(name, "async");
    kinds_[call.name] = contains(name, "synchronize")        ? Kind::synchronize
                        : contains(name, "memcpy")           ? Kind::copy
                        : contains(name, "free") && !pooled  ? Kind::free
                        : contains(name, "alloc") && !pooled ? Kind::allocate
                                                             : Kind::other;
  }
  std::ranges::stable_sort(calls_, {}, &HostCall::end);
}

Nanoseconds HostClock::issued_at(const Launch& launch) const {
  const HostCall* call = account_.timeline.launch_of(launch.event);
  return call != nullptr ? std::min(call->end, launch.event.start) : launch.event.start;
}

// `gpu_done` is when all that was launched before this time has ended.
void HostClock::share_out(Interval time, Nanoseconds gpu_done, Launch& before, Launch& next) const {
  const HostCall* from = account_.timeline.launch_of(before.event);
  const HostCall* to = account_.timeline.launch_of(next.event);
  auto left = static_cast<double>(time.length());
  const auto take = [&](double ns) { return std::exchange(left, std::max(left - ns, 0.0)) - left; };
  const auto visit = [&](const HostCall& call) {
    const Interval inside{std::max(call.start, time.start), std::min(call.end, time.end)};
    if (inside.length() <= 0) return;
    const auto beside_gpu = static_cast<double>(std::clamp(gpu_done, inside.start, inside.end) - inside.start);
    const auto alone = static_cast<double>(inside.length()) - beside_gpu;
    const Kind kind = kinds_[call.name];
    if (kind == Kind::allocate) {
      next.host_ns[Chore::allocating] += take(beside_gpu + alone);
      return;
    }
    take(kind == Kind::other ? std::max(beside_gpu - kLongestUnblocked * usual_call_ns_, 0.0) : beside_gpu);
    if (kind == Kind::other) return;
    const bool drained = call.end + kClockSlack >= gpu_done;
    // A copy to the GPU returns as soon as its last bytes are staged.
    const bool blocked = &call == from ? before.event.pageable || (drained && before.work->lane == Lane::transfer)
                                       : drained && beside_gpu > kLongestUnblocked * usual_call_ns_;
    if (kind == Kind::copy ? blocked : drained) before.awaited = true;
    if (kind == Kind::free) next.after_free = true;
    if (kind == Kind::free) next.host_ns[Chore::allocating] += take(alone);
    if (kind == Kind::copy && (&call == from ? before : next).event.pageable)
      next.host_ns[Chore::staging] += take(std::max(alone - kLongestUnblocked * usual_call_ns_, 0.0));
  };
  const auto is_ours = [&](const HostCall* call) {
    return (from != nullptr && call->thread == from->thread) || (to != nullptr && call->thread == to->thread);
  };
  auto call = std::ranges::upper_bound(calls_, time.start, {}, &HostCall::end);
  for (; call != calls_.end() && (*call)->end <= time.end; ++call) {
    if (is_ours(*call)) visit(**call);
  }
  if (to != nullptr && to->end > time.end) visit(*to);

  // A host may also wait where no call shows it, as JAX's does. Then it is far ahead, or goes on just as the GPU ends.
  bool dispatching = false;
  if (left >= kShortestAbsence) {
    const auto idle = static_cast<double>(time.end - gpu_done);
    dispatching = idle > 0 && idle < left && is_dispatching(time, next);
    const bool woken = dispatching || (idle >= 0 && idle < kWakingShare * left);
    before.awaited = before.awaited || woken;
    if (woken || -idle > left) left = std::max(idle, usual_call_ns_);
  }
  next.host_ns[Chore::launching] += left;
  if (left >= kShortestPause && !dispatching) name_absence(time, next);
}

// JAX takes milliseconds to hand a program its many arrays, all on the line that calls it.
bool HostClock::is_dispatching(Interval time, const Launch& next) const {
  const Timeline& timeline = account_.timeline;
  if (timeline.recording().framework != Framework::jax) return false;
  const Site& seen = timeline.site(longest_pause(time, next).site);
  const Site& call = timeline.site(timeline.replay_site(next.event));
  return seen.line != 0 && seen.line == call.line && seen.file == call.file;
}

Pause HostClock::longest_pause(Interval time, const Launch& next) const {
  const auto time_of = [&](const Pause& pause) { return account_.sweep.gaps[pause.gap].time; };
  auto pause =
      std::ranges::partition_point(account_.pauses, [&](const Pause& p) { return time_of(p).end <= time.start; });
  Pause longest{.site = next.host_site};
  Nanoseconds longest_ns = 0;
  for (; pause != account_.pauses.end() && time_of(*pause).start < time.end; ++pause) {
    if (time_of(*pause).length() <= longest_ns || pause->cause == PauseCause::queued) continue;
    longest = *pause;
    longest_ns = time_of(*pause).length();
  }
  return longest;
}

// The longest pause of the GPU in that time says what the host did.
void HostClock::name_absence(Interval time, Launch& next) const {
  const Pause longest = longest_pause(time, next);
  const double ns = next.host_ns[Chore::launching];
  if (longest.cause == PauseCause::preparing && next.host_ns[Chore::allocating] > ns) return;
  next.host_ns[Chore::launching] = 0;
  const bool schedules = account_.window.is_served() && ns < kShortestStall;
  next.host_ns[schedules ? Chore::launching : chore_during(account_.timeline, longest, ns)] += ns;
  if (longest.site != kNone) next.host_site = longest.site;
}

void HostClock::order_and_time(std::vector<Launch>& launches, Interval part) const {
  const auto has_call = [&](const Launch& launch) { return account_.timeline.launch_of(launch.event) != nullptr; };
  if (std::ranges::none_of(launches, has_call)) return;
  // Among events with launches, one without was queued before the recording began, or has lost its launch.
  std::vector<std::pair<Nanoseconds, std::size_t>> order;
  Nanoseconds issued = issued_at(*std::ranges::find_if(launches, has_call));
  for (const Launch& launch : launches) {
    if (has_call(launch)) issued = issued_at(launch);
    order.emplace_back(issued, order.size());
  }
  std::ranges::sort(order);
  std::vector<Launch> ordered;
  ordered.reserve(order.size());
  Nanoseconds gpu_done = part.start;
  for (const auto& [time, position] : order) {
    ordered.push_back(launches[position]);
    Launch& next = ordered.back();
    if (ordered.size() > 1) {
      Launch& before = ordered.end()[-2];
      if (before.event.launch != next.event.launch) share_out({issued, time}, gpu_done, before, next);
    }
    issued = time;
    gpu_done = std::max(gpu_done, next.event.end);
  }

  // The script is replayed in a loop, so what came before its first launch and after its last goes between the two.
  Launch& first = ordered.front();
  if (order.front().first > part.start) share_out({part.start, order.front().first}, part.start, ordered.back(), first);
  const bool host_ends_step = order.front().first > part.start || part.end > gpu_done;
  if (host_ends_step && part.end > issued) {
    const double head_ns = std::exchange(first.host_ns[Chore::launching], 0);
    share_out({issued, part.end}, gpu_done, ordered.back(), first);
    first.host_ns[Chore::launching] += head_ns;
  }
  launches = std::move(ordered);
}

}  // namespace gpuwhy
