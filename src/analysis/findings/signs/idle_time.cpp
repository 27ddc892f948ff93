#include "analysis/findings/signs/idle_time.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostOverUsual = 1.5;
constexpr std::size_t kFewestRepeats = 3;
// Even inside a CUDA graph one kernel does not begin the moment that another ends.
constexpr double kLeastGapNs = 500;
// A gap before a kernel that was already queued is the GPU's own, and a graph closes little more than this of it.
constexpr double kQueuedGainNs = 1'000;

double avoidable_ns(const Timeline& timeline, const Gap& gap) {
  const double ns = std::max(static_cast<double>(gap.time.length()) - kLeastGapNs, 0.0);
  if (gap.next == kNone) return ns;
  const GpuEvent& next = timeline[gap.next];
  const bool within_graph = gap.next > 0 && timeline.from_graph(next) && timeline.from_graph(timeline[gap.next - 1]) &&
                            next.launch == timeline[gap.next - 1].launch;
  if (within_graph) return 0;
  return was_queued(timeline, gap) ? std::min(ns, kQueuedGainNs) : ns;
}

std::vector<double> by_step(const Window& window, const std::vector<Loss>& losses) {
  std::vector<double> amounts(window.steps.size());
  for (const Loss& loss : losses) amounts[window.step_at(loss.at)] += loss.ns;
  return amounts;
}

}  // namespace

double sum_of_repeats(std::vector<double> amounts, std::size_t repeats) {
  if (amounts.size() < repeats) return 0;
  const auto usual = amounts.end() - static_cast<std::ptrdiff_t>(repeats);
  std::nth_element(amounts.begin(), usual, amounts.end());
  const double most = kMostOverUsual * *usual;
  return std::accumulate(amounts.begin(), amounts.end(), 0.0,
                         [&](double sum, double amount) { return sum + std::min(amount, most); });
}

double recurring_ns(const Window& window, const std::vector<Loss>& losses) {
  const std::size_t steps = window.steps.size();
  if (steps >= 2) return sum_of_repeats(by_step(window, losses), steps / 2 + 1);
  std::vector<double> amounts(losses.size());
  std::transform(losses.begin(), losses.end(), amounts.begin(), [](const Loss& loss) { return loss.ns; });
  return sum_of_repeats(std::move(amounts), kFewestRepeats);
}

double intermittent_ns(const Window& window, const std::vector<Loss>& losses) {
  if (losses.empty() || window.steps.empty()) return 0;
  // Losses in the first steps alone are warm-up.
  const std::size_t spread = window.step_at(losses.back().at) - window.step_at(losses.front().at);
  return 2 * spread >= window.steps.size() ? sum_of_repeats(by_step(window, losses), kFewestRepeats) : 0;
}

double in_every_step_ns(const Window& window, const std::vector<Loss>& losses) {
  const std::size_t steps = window.steps.size();
  return steps >= 2 ? sum_of_repeats(by_step(window, losses), steps) : 0;
}

bool only_collectives(const Account& account) {
  return account.sweep.in(Lane::compute) == 0 && account.sweep.collective_ns > 0;
}

bool is_absence(const Account& account, const Pause& pause) {
  const Gap& gap = account.sweep.gaps[pause.gap];
  if (account.window.is_served() && gap.line() == Line::launch_gaps) return false;
  return pause.cause == PauseCause::outside && gap.time.length() >= kShortestAbsence;
}

double avoidable_gaps_ns(const Account& account, const Unclaimed& unclaimed) {
  if (only_collectives(account)) return 0;
  std::vector<Loss> losses;
  double all_ns = 0;
  auto pause = account.pauses.begin();
  for (std::size_t i = 0; i < account.sweep.gaps.size(); ++i) {
    const Gap& gap = account.sweep.gaps[i];
    const bool is_pause = pause != account.pauses.end() && pause->gap == i;
    const PauseCause cause = is_pause ? (pause++)->cause : PauseCause::operators;
    if (gap.line() != Line::launch_gaps) continue;
    all_ns += static_cast<double>(gap.time.length());
    if (cause == PauseCause::preparing || cause == PauseCause::profiling || cause == PauseCause::waiting ||
        cause == PauseCause::peer)
      continue;
    losses.push_back({gap.time.start, avoidable_ns(account.timeline, gap)});
  }
  const double unavoidable = all_ns - recurring_ns(account.window, losses);
  const auto left = static_cast<double>(unclaimed.idle[Line::launch_gaps]);
  // Removing a tracer's overhead shrinks every gap alike.
  const double scale = all_ns > 0 ? static_cast<double>(account.idle[Line::launch_gaps]) / all_ns : 0;
  return std::max(left - unavoidable * scale, 0.0);
}

bool uncorrected(const Account& account) { return !account.overhead_ns; }

std::string during(const Account& account, const Pause& pause) {
  constexpr std::size_t kLongestName = 48;
  if (pause.range == kNone) return "";
  const std::string_view name = account.timeline.name(account.timeline.host().ranges[pause.range].name);
  return " in " + shorten(name.substr(0, name.find('#')), kLongestName);
}

std::string describe_unclaimed_stall(const Account& account) {
  const auto length = [&](const Pause& pause) { return account.sweep.gaps[pause.gap].time.length(); };
  const Pause& longest =
      *std::ranges::max_element(account.pauses, [&](const Pause& a, const Pause& b) { return length(a) < length(b); });
  if (only_collectives(account)) {
    return "The input holds collectives and no other kernel, so its idle time may be compute that was left out.";
  }
  if (longest.cause == PauseCause::peer) {
    return "A GPU idles while another of the same process works, which counts as a host stall. Overlap them with "
           "micro-batches, or give each GPU a process of its own.";
  }
  if (longest.cause == PauseCause::queued) {
    return fmt::format(
        "The GPU pauses for up to {} although its next work had long been launched. That counts as a host stall, but "
        "the cause is on the GPU: a wait for another stream or rank, another process, or kernels that the trace lacks.",
        format_duration(length(longest)));
  }
  std::vector<Loss> stalls;
  for (const Pause& pause : account.pauses) {
    const Gap& gap = account.sweep.gaps[pause.gap];
    if (pause.cause == longest.cause && gap.line() == Line::host_stall) {
      stalls.push_back({gap.time.start, static_cast<double>(gap.time.length())});
    }
  }
  const double ns = recurring_ns(account.window, stalls);
  if (ns > 0 && longest.cause != PauseCause::preparing) {
    return fmt::format("Pauses of {}{} count as host stalls, and no fix is known for them.", time_per_step(account, ns),
                       during(account, longest));
  }
  return fmt::format("A one-off pause of {}{} counts as a host stall. No fix is ranked for time that does not recur{}.",
                     format_duration(length(longest)), during(account, longest),
                     longest.cause == PauseCause::preparing ? "; this one is start-up, so profile later steps" : "");
}

}  // namespace gpuwhy
