// The host waits for the GPU, so the queue drains and the GPU then waits for the host. Without the syncs the two
// would overlap, which saves at least the shorter of the two waits, and at most every gap that a sync opens.
#include <algorithm>
#include <map>

#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/syncs.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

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

const char* sync_advice(const Account& account, std::string_view where) {
  if (contains(where, "DeviceSynchronize")) {
    return "Remove torch.cuda.synchronize() from the step; to time its parts, use torch.cuda.Event.";
  }
  std::int64_t uploads_ahead = 0;
  for (const GpuEvent& event : account.timeline.gpu().events) {
    uploads_ahead += (event.kind == EventKind::copy_to_device) - 2 * (event.kind == EventKind::copy_to_host);
  }
  if (uploads_ahead > 0 && (where == "aten::to" || contains(where, "copy"))) {
    return "Each upload waits for the queue. Make constants once, on the GPU, and send the rest from pinned memory "
           "with .to(device, non_blocking=True).";
  }
  return "Keep values on the GPU: call .item(), .cpu() or print only every few steps, and use torch.where for "
         "branches. torch.cuda.set_sync_debug_mode(1) names each line.";
}

}  // namespace

std::optional<Proposal> find_host_sync(const Account& account, const Unclaimed& unclaimed) {
  const std::vector<Sync> syncs = find_syncs(account);
  std::vector<Loss> waits;
  std::map<NameId, std::pair<std::size_t, Index>> by_name;  // how often, and where once
  for (const Sync& sync : syncs) {
    waits.push_back({sync.time.end - 1, static_cast<double>(sync.time.length())});
    by_name[sync.name] = {by_name[sync.name].first + 1, sync.range};
  }
  const double waiting_ns = recurring_ns(account, waits);
  if (waiting_ns <= 0) return std::nullopt;
  const double idle_ns = avoidable_gaps_ns(account, unclaimed);
  const double least_ns = std::min(idle_ns, waiting_ns);
  const double opened_ns = recurring_ns(account, gaps_after(syncs, account.sweep.gaps));
  const double ns = std::min(idle_ns, std::max(least_ns, (least_ns + 2 * opened_ns) / 3));

  Proposal proposal;
  proposal.claim(kNone, Line::launch_gaps, {ns, 0.7 * least_ns, std::min(idle_ns, 1.5 * ns)});
  const auto commonest = std::max_element(by_name.begin(), by_name.end(),
                                          [](const auto& a, const auto& b) { return a.second.first < b.second.first; });
  Finding& finding = proposal.finding;
  finding.where = account.timeline.name(commonest->first);
  finding.source = source_line(account.timeline, commonest->second.second);
  finding.summary = fmt::format("The host waits for the GPU in {}, and the GPU then idles until its queue refills.",
                                count_per_step(account, static_cast<double>(syncs.size()), "sync"));
  finding.fix = sync_advice(account, finding.where);
  const auto steps = static_cast<double>(account.window.steps.size());
  const bool usual = static_cast<double>(syncs.size()) <= kUsualSyncsPerStep * steps;
  if (uncorrected(account) && usual && ns < kBeyondProfiler * account.length_ns()) {
    finding.maybe_profiler = true;
    finding.caveat = kProfilerCaveat;
  }
  return proposal;
}

}  // namespace gpuwhy
