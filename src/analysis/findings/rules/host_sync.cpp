// The host waits for the GPU, so the queue drains and the GPU then waits for the host. Without the syncs the two
// would overlap, which saves at least the shorter of the two waits, and at most every gap that a sync opens.
#include <algorithm>
#include <map>

#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/syncs.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr double kBeyondProfiler = 0.2;  // of the window

// The gaps in which a sync returned. A long one is the host's own work, which only the wait can hide.
std::vector<Loss> gaps_after(const std::vector<Sync>& syncs, const std::vector<Gap>& gaps) {
  std::vector<Loss> losses;
  for (const Gap& gap : gaps) {
    if (gap.time.length() >= kShortestAbsence || !any_returned(syncs, gap.time)) continue;
    losses.push_back({gap.time.start, static_cast<double>(gap.time.length())});
  }
  return losses;
}

ActionId remedy_for(const Account& account, std::string_view call) {
  if (contains(call, "DeviceSynchronize")) return ActionId::no_synchronize;
  std::int64_t uploads_ahead = 0;
  for (const GpuEvent& event : account.timeline.gpu().events) {
    uploads_ahead += (event.kind == EventKind::copy_to_device) - 2 * (event.kind == EventKind::copy_to_host);
  }
  const bool uploads = uploads_ahead > 0 && pytorch::copies(call);
  return uploads ? ActionId::async_uploads : ActionId::keep_values_on_gpu;
}

}  // namespace

std::optional<Proposal> rules::host_sync(const Account& account, const Unclaimed& unclaimed) {
  const std::vector<Sync> syncs = find_syncs(account);
  std::vector<Loss> waits;
  std::map<NameId, std::pair<std::size_t, Index>> by_name;  // how often, and where once
  for (const Sync& sync : syncs) {
    waits.push_back({sync.time.end - 1, static_cast<double>(sync.time.length())});
    by_name[sync.name] = {by_name[sync.name].first + 1, sync.range};
  }
  const double waiting_ns = recurring_ns(account.window, waits);
  if (waiting_ns <= 0) return std::nullopt;
  const double idle_ns = avoidable_gaps_ns(account, unclaimed);
  const double least_ns = std::min(idle_ns, waiting_ns);
  const double opened_ns = recurring_ns(account.window, gaps_after(syncs, account.sweep.gaps));
  const double ns = std::min(idle_ns, std::max(least_ns, (least_ns + 2 * opened_ns) / 3));

  Proposal proposal;
  const auto commonest =
      std::ranges::max_element(by_name, [](const auto& a, const auto& b) { return a.second.first < b.second.first; });
  const Action action{remedy_for(account, account.timeline.name(commonest->first))};
  const Spread spread = spread_of(action);
  proposal.claim(kNone, Line::launch_gaps, action, {ns, spread.low * least_ns, std::min(idle_ns, spread.high * ns)});
  Finding& finding = proposal.finding;
  finding.where = account.timeline.name(commonest->first);
  proposal.sites_ns = {{account.timeline.site_at(commonest->second.second), 0}};
  for (const Sync& sync : syncs) {
    proposal.sites_ns.emplace_back(account.timeline.site_at(sync.range), sync.time.length());
  }
  finding.summary = fmt::format("The host waits for the GPU in {}, and the GPU then idles until its queue refills.",
                                count_per_step(account, static_cast<double>(syncs.size()), "sync"));
  const auto steps = static_cast<double>(account.window.steps.size());
  const bool usual = static_cast<double>(syncs.size()) <= kUsualSyncsPerStep * steps;
  if (uncorrected(account) && usual && ns < kBeyondProfiler * account.length_ns()) {
    finding.maybe_profiler = true;
    finding.caveat = kProfilerCaveat;
  }
  return proposal;
}

}  // namespace gpuwhy
