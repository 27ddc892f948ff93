#include <algorithm>

#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/syncs.hpp"
#include "base/statistics.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kFewestLaunches = 20;
// A launch's own recorded time is no guide, because it blocks once the queue is full.
constexpr double kLaunchNs = 4'000;
// Untraced, launch-bound PyTorch jobs took 0.50 to 0.64 of the time that their traces suggest.
constexpr double kUntracedShare = 0.55;

// The usual time between two launches, for all launches in the window. 0 where there are too few to tell.
double traced_issue_ns(const Account& account) {
  std::vector<const HostCall*> launches;
  for (Index i = 0; i < account.timeline.size(); ++i) {
    const HostCall* launch = account.timeline.launch_of(account.timeline[i]);
    if (launch != nullptr && account.work_table.work_of[i] != kNone) launches.push_back(launch);
  }
  std::ranges::sort(
      launches, [](const HostCall* a, const HostCall* b) { return std::pair(a->start, a) < std::pair(b->start, b); });
  launches.erase(std::unique(launches.begin(), launches.end()), launches.end());
  const std::vector<Sync> syncs = find_syncs(account);
  std::vector<double> between;
  for (std::size_t i = 1; i < launches.size(); ++i) {
    const Interval time{launches[i - 1]->end, std::max(launches[i - 1]->end, launches[i]->start)};
    if (!any_returned(syncs, time)) between.push_back(static_cast<double>(time.length()));
  }
  if (between.size() < kFewestLaunches) return 0;
  const auto count = static_cast<double>(between.size());
  return count * (quantile(std::move(between), 0.5) + kLaunchNs);
}

}  // namespace

void limit_to_host_pace(const Account& account, Proposal& proposal) {
  const double ns = proposal.claimed_ns();
  // The traced launches fit in the window, so a saving this small is always there to gain.
  if (ns <= (1 - kUntracedShare) * account.length_ns()) return;
  const double most_ns = std::max(account.length_ns() - kUntracedShare * traced_issue_ns(account), 0.0);
  if (ns <= most_ns) return;
  for (Claim& claim : proposal.claims) {
    claim.gain.ns *= most_ns / ns;
    claim.gain.low_ns *= most_ns / ns;
  }
  proposal.finding.caveat =
      "The host's launches would then limit the step; CUDA graphs or a larger batch get the rest.";
}

}  // namespace gpuwhy
