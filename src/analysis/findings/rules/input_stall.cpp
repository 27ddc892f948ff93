// The GPU waits, step after step, while the host does something else.
#include <algorithm>

#include "analysis/account/phases.hpp"
#include "analysis/findings/signs/feeding.hpp"
#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/syncs.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

bool is_stall(const Account& account, const Pause& pause) {
  const Gap& gap = account.sweep.gaps[pause.gap];

  switch (pause.cause) {
    case PauseCause::loading:
      return true;
    case PauseCause::outside:
      return is_absence(account, pause);
    case PauseCause::operators:
      // One long operator that launches nothing is computing on the CPU.
      if (gap.time.length() >= kShortestAbsence && pause.range != kNone &&
          account.timeline.host().ranges[pause.range].kind == RangeKind::op)
        return true;
      [[fallthrough]];
    case PauseCause::unrecorded:
      return gap.line() == Line::host_stall;
    default:
      return false;
  }
}

// Short pauses after each of several syncs in a step would overlap the GPU's work without those syncs.
void leave_to_host_sync(const Account& account, std::vector<const Pause*>& stalls) {
  if (stalls.empty() || account.window.steps.empty()) return;
  const std::vector<Sync> syncs = find_syncs(account);
  const auto after_sync = [&](const Pause* pause) {
    const Gap& gap = account.sweep.gaps[pause->gap];
    return pause->cause != PauseCause::loading && gap.line() == Line::launch_gaps && any_returned(syncs, gap.time);
  };
  const auto count = static_cast<double>(std::ranges::count_if(stalls, after_sync));
  if (count > kUsualSyncsPerStep * static_cast<double>(account.window.steps.size())) std::erase_if(stalls, after_sync);
}

// Pauses of one sort, whichever line of the ledger each is in.
struct Stalls {
  std::vector<Loss> losses;
  std::vector<double> loads;
  Ledger lines;
  const Pause* longest = nullptr;
  double recurring = 0;

  Stalls(const Account& account, const std::vector<const Pause*>& pauses) {
    for (const Pause* pause : pauses) {
      const Gap& gap = account.sweep.gaps[pause->gap];
      losses.push_back({gap.time.end - 1, static_cast<double>(gap.time.length())});
      lines[gap.line()] += gap.time.length();
      if (longest == nullptr || gap.time.length() > account.sweep.gaps[longest->gap].time.length()) longest = pause;
      if (pause->cause == PauseCause::loading) loads.push_back(losses.back().ns);
    }
  }
};

// Start-up allocates too, but it gives nothing back.
bool frees_memory(const Account& account, const Pause& pause) {
  const Interval time = account.sweep.gaps[pause.gap].time;
  const std::vector<HostCall>& calls = account.timeline.host().calls;
  return std::ranges::any_of(calls, [&](const HostCall& call) {
    return call.start < time.end && call.end > time.start && contains(account.timeline.name(call.name), "Free");
  });
}

// Start-up prepares too, but not in every step, and less each time. A pause between two steps may belong to either.
double repeated_preparation_ns(const Account& account, const Stalls& preparing) {
  if (preparing.losses.empty()) return 0;
  const bool frees = frees_memory(account, *preparing.longest);
  if (account.window.steps.size() < 3 && !frees) return 0;
  std::vector<Loss> by_start = preparing.losses;
  for (Loss& loss : by_start) loss.at -= static_cast<Nanoseconds>(loss.ns) - 1;
  const double ns =
      std::max(in_every_step_ns(account.window, preparing.losses), in_every_step_ns(account.window, by_start));
  if (frees && ns > 0 && account.window.steps.size() >= 3) return recurring_ns(account.window, preparing.losses);
  return 2 * ns > static_cast<double>(preparing.lines.total()) ? ns : 0;
}

Action remedy_for(const Account& account, const Pause& longest) {
  if (longest.cause == PauseCause::loading) return {ActionId::loader_workers, Resize{.to = kLoaderWorkers}};
  if (longest.cause == PauseCause::preparing) {
    return {frees_memory(account, longest) ? ActionId::keep_allocator_cache : ActionId::fixed_shapes};
  }
  return {longest.range != kNone ? ActionId::move_host_work : ActionId::find_host_work};
}

void claim_stalls(const Account& account, const Stalls& stalls, Proposal& proposal) {
  if (stalls.recurring <= 0) return;
  // What does not recur is the excess of the longest pauses, so the short ones are claimed first.
  const double gaps_ns = std::min(stalls.recurring, static_cast<double>(stalls.lines[Line::launch_gaps]));
  const Action action = remedy_for(account, *stalls.longest);
  proposal.remove(kNone, Line::launch_gaps, action, gaps_ns);
  proposal.remove(kNone, Line::host_stall, action, stalls.recurring - gaps_ns);
}

std::string reason_for(const Account& account, const Pause& longest) {
  if (longest.cause == PauseCause::loading) return "while the host loads data";
  if (longest.cause == PauseCause::preparing) {
    return "while the host allocates or compiles again, longest" +
           (longest.range == kNone ? " in the driver" : during(account, longest));
  }
  return longest.range != kNone ? "for the host, longest" + during(account, longest)
                                : "while the host does something else";
}

}  // namespace

std::optional<Proposal> rules::input_stall(const Account& account, const Unclaimed& /*unclaimed*/) {
  if (only_collectives(account)) return std::nullopt;
  const bool one_step = account.window.steps.size() == 1;
  std::vector<const Pause*> stalls;
  std::vector<const Pause*> preparations;
  for (const Pause& pause : account.pauses) {
    // What follows the last kernel of a lone step is as likely the profiler's shutdown.
    if (one_step && account.sweep.gaps[pause.gap].next == kNone && pause.cause != PauseCause::loading) continue;
    if (account.window.is_served() && is_rest(account, account.sweep.gaps[pause.gap])) continue;
    if (is_stall(account, pause)) stalls.push_back(&pause);
    if (pause.cause == PauseCause::preparing) preparations.push_back(&pause);
  }
  leave_to_host_sync(account, stalls);

  // Loader workers deliver in bursts, so their stalls recur without being in most steps. One step cannot tell.
  Stalls host(account, stalls);
  host.recurring = one_step ? static_cast<double>(host.lines.total())
                            : std::max({recurring_ns(account.window, host.losses),
                                        intermittent_ns(account.window, host.losses), sum_of_repeats(host.loads, 2)});
  Stalls preparing(account, preparations);
  preparing.recurring = repeated_preparation_ns(account, preparing);

  Proposal proposal;
  claim_stalls(account, host, proposal);
  claim_stalls(account, preparing, proposal);
  if (proposal.claims.empty()) return std::nullopt;
  const Stalls& main = preparing.recurring > host.recurring ? preparing : host;
  Finding& finding = proposal.finding;
  finding.advise(remedy_for(account, *main.longest));
  finding.summary =
      fmt::format("The GPU waits {} {}.", time_per_step(account, main.recurring), reason_for(account, *main.longest));
  proposal.sites_ns = {{main.longest->site, 0}};
  for (const Pause* pause : &main == &host ? stalls : preparations) {
    proposal.sites_ns.emplace_back(pause->site, account.sweep.gaps[pause->gap].time.length());
  }
  if (main.longest->cause == PauseCause::loading) finding.where = "DataLoader";
  if (one_step) finding.caveat = "One step cannot show whether this recurs.";
  return proposal;
}

}  // namespace gpuwhy
