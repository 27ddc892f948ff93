// Transfers that no kernel overlaps.
#include <algorithm>

#include "analysis/findings/signs/feeding.hpp"
#include "analysis/findings/signs/idle_time.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastHidden = 0.25;  // with no compute to hide behind, less can still be sent

bool mostly_downloads(const Account& account) {
  double lead_ns = 0;
  for (Index i = 0; i < account.timeline.size(); ++i) {
    const EventKind kind = account.timeline[i].kind;
    lead_ns += account.sweep.own_ns[i] * ((kind == EventKind::copy_to_host) - (kind == EventKind::copy_to_device));
  }
  return lead_ns > 0;
}

}  // namespace

std::optional<Proposal> rules::exposed_copies(const Account& account, const Unclaimed& unclaimed) {
  std::vector<Index> copies;
  double bytes = 0;
  double exposed_ns = 0;
  double pageable_ns = 0;
  double pinned_ns = 0;  // what all of them would take from pinned memory
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    if (work.lane != Lane::transfer || work.time_ns() < kShortestBulkCopyNs * work.calls) continue;
    const Part& copy = work.parts[0];
    copies.push_back(i);
    bytes += copy.moved_bytes;
    exposed_ns += unclaimed.left_ns(i);
    if (copy.pageable) pageable_ns += unclaimed.left_ns(i);
    const bool can_speed_up = copy.pageable && copy.moved_bytes > 0;
    pinned_ns += can_speed_up ? std::min(copy.time_ns, copy.moved_bytes / kPinnedGbps) : copy.time_ns;
  }
  if (exposed_ns <= 0) return std::nullopt;

  // Copies can hide only behind as much compute as there is.
  const double unhidden_ns = std::max(pinned_ns - static_cast<double>(account.sweep.in(Lane::compute)), 0.0);
  const double share = std::max(1 - unhidden_ns / exposed_ns, 0.0);
  const bool pageable = 2 * pageable_ns > exposed_ns;
  const Action action{mostly_downloads(account) ? ActionId::reduce_on_gpu
                      : pageable                ? ActionId::pin_memory
                                                : ActionId::overlap_copies};
  Proposal proposal;
  for (const Index i : copies) {
    const double left = unclaimed.left_ns(i);
    proposal.claim(i, Line::copies, action,
                   {left * std::max(share, kLeastHidden), left * share * spread_of(action).low, left});
  }
  // The GPU also idles while the driver stages pageable memory.
  std::array<std::vector<Loss>, 2> staging;
  for (const Pause& pause : account.pauses) {
    const Gap& gap = account.sweep.gaps[pause.gap];
    if (pause.cause != PauseCause::copying) continue;
    staging[gap.line() == Line::host_stall].push_back({gap.time.start, static_cast<double>(gap.time.length())});
  }
  for (const Line line : {Line::launch_gaps, Line::host_stall}) {
    const double ns = recurring_ns(account.window, staging[line == Line::host_stall]);
    proposal.claim(kNone, line, action, about(kStagingPauses, ns));
  }

  proposal.finding.summary =
      fmt::format("{} run for {} with no kernel beside them{}.", pageable ? "Copies of pageable memory" : "Copies",
                  time_per_step(account, exposed_ns), bytes > 0 ? ", moving " + bytes_per_step(account, bytes) : "");
  return proposal;
}

}  // namespace gpuwhy
