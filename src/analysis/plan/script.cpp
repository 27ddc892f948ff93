#include "analysis/plan/script.hpp"

#include <algorithm>

#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/plan/host_time.hpp"

namespace gpuwhy {
namespace {

constexpr Index kMostLaunches = 30'000;  // whole steps are taken until there are as many
constexpr Index kMostWithoutSteps = 200'000;
constexpr double kLongestOwnGapNs = 3'000;

// The last steps, since the first may still warm up.
Window covered_part(const Account& account) {
  const Timeline& timeline = account.timeline;
  Window window = account.window;
  Index count = 0;
  for (Index i = timeline.size(); i-- > 0;) {
    if (account.work_table.work_of[i] == kNone) continue;
    const Nanoseconds start = timeline[i].start;
    if (window.steps.empty()) {
      if (++count < kMostWithoutSteps) continue;
      std::erase_if(window.parts, [&](Interval part) { return part.end <= start; });
      window.parts.front().start = std::max(window.parts.front().start, start);
      break;
    }
    const auto step = static_cast<std::ptrdiff_t>(window.step_at(start));
    // A server's steps differ, and its few prefills may take most of the time.
    if (++count < kMostLaunches * (window.is_served() ? 10 : 1) || std::ssize(window.steps) - step < 3) continue;
    window.steps.erase(window.steps.begin(), window.steps.begin() + step);
    window.parts = parts_of(window.steps);
    break;
  }
  return window;
}

Launch launch_at(const Account& account, const Window& window, Index position) {
  const Timeline& timeline = account.timeline;
  const GpuEvent& event = timeline[position];
  const Index range = timeline.range_of(event);
  return {.event = event,
          .kernel = &timeline.class_of(event.name),
          .work = &account.works()[account.work_table.work_of[position]],
          .range = range,
          .site = timeline.site_at(range),
          .step = static_cast<Index>(window.step_at(event.start)),
          .host_site = timeline.site_at(range),
          .gpu_ns = account.sweep.own_ns[position]};
}

void add_gap(const Timeline& timeline, const Gap& gap, Launch& launch) {
  const HostCall* call = timeline.launch_of(launch.event);
  if (call != nullptr && call->end > gap.time.start) {
    launch.latency_ns = static_cast<double>(std::max<Nanoseconds>(gap.time.end - call->end, 0));
    launch.gap_ns = std::min(static_cast<double>(gap.time.length()), kLongestOwnGapNs / 3);
    return;
  }
  launch.gap_ns = std::min(static_cast<double>(gap.time.length()), kLongestOwnGapNs);
  launch.held_ns = static_cast<double>(gap.time.length()) - launch.gap_ns;
}

Script script_of_totals(const Account& account) {
  Script script;
  for (const Work& work : account.works()) {
    script.launches.push_back({.event = {.name = work.parts[0].name, .geometry = work.parts[0].geometry},
                               .kernel = &work.kernel,
                               .work = &work,
                               .gpu_ns = work.own_ns(),
                               .calls = static_cast<double>(work.calls)});
  }
  return script;
}

double recurring_part(const Script& script, Chore chore, const std::vector<Loss>& losses, double all_ns) {
  const Window& window = script.window;
  if (chore == Chore::allocating && std::ranges::none_of(script.launches, &Launch::after_free)) return 0;
  if (chore == Chore::compiling) return window.steps.size() < 3 ? 0 : in_every_step_ns(window, losses);
  if (window.steps.size() == 1) return all_ns;
  std::vector<double> amounts(losses.size());
  std::ranges::transform(losses, amounts.begin(), &Loss::ns);
  // Start-up frees some memory too.
  constexpr std::size_t kFewestFrees = 10;
  if (chore == Chore::allocating && window.steps.empty()) return sum_of_repeats(amounts, kFewestFrees);
  // A loader's workers deliver in bursts.
  const double bursts = chore == Chore::loading ? sum_of_repeats(amounts, 2) : 0;
  return std::max({recurring_ns(window, losses), intermittent_ns(window, losses), bursts});
}

}  // namespace

Script script_of(const Account& account) {
  if (!account.has_timeline()) return script_of_totals(account);
  const Timeline& timeline = account.timeline;
  Script script{.window = covered_part(account)};
  HostClock clock(account, script.window);
  auto gap = account.sweep.gaps.begin();
  Index position = 0;
  for (const Interval part : script.window.parts) {
    std::vector<Launch> launches;
    for (; position < timeline.size() && timeline[position].start < part.end; ++position) {
      if (account.work_table.work_of[position] == kNone || timeline[position].end <= part.start) continue;
      Launch& launch = launches.emplace_back(launch_at(account, script.window, position));
      while (gap != account.sweep.gaps.end() && gap->time.end < launch.event.start) ++gap;
      if (gap != account.sweep.gaps.end() && gap->next == position && gap->time.start >= part.start)
        add_gap(timeline, *gap, launch);
      script.has_host = script.has_host || timeline.launch_of(launch.event) != nullptr;
    }
    clock.order_and_time(launches, part);
    script.launches.insert(script.launches.end(), launches.begin(), launches.end());
  }
  return script;
}

void drop_one_offs(Script& script) {
  const auto lower = [&](Chore chore, const auto& amount_of) {
    std::vector<Loss> losses;
    double all_ns = 0;
    for (Launch& launch : script.launches) {
      if (amount_of(launch) > 0) losses.push_back({launch.event.start, amount_of(launch)});
      all_ns += amount_of(launch);
    }
    if (all_ns <= 0) return;
    std::ranges::sort(losses, {}, &Loss::at);
    const double share = std::min(recurring_part(script, chore, losses, all_ns) / all_ns, 1.0);
    for (Launch& launch : script.launches) amount_of(launch) *= share;
  };
  for (const Chore chore :
       {Chore::allocating, Chore::staging, Chore::loading, Chore::compiling, Chore::own_work, Chore::fixed}) {
    lower(chore, [&](Launch& launch) -> double& { return launch.host_ns[chore]; });
  }
  lower(Chore::fixed, [](Launch& launch) -> double& { return launch.held_ns; });
}

}  // namespace gpuwhy
