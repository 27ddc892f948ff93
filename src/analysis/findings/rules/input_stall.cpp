// The GPU waits, step after step, while the host does something else.
#include <algorithm>

#include "analysis/findings/idle_time.hpp"
#include "analysis/findings/syncs.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

bool is_stall(const Profile& profile, const Pause& pause) {
  const Gap& gap = profile.sweep.gaps[pause.gap];

  switch (pause.cause) {
    case PauseCause::loading:
      return true;
    case PauseCause::outside:
      return is_absence(pause, gap);
    case PauseCause::operators:
      // One long operator that launches nothing is computing on the CPU.
      if (gap.time.length() >= kShortestAbsence && pause.range != kNone &&
          profile.timeline.host().ranges[pause.range].kind == RangeKind::op)
        return true;
      [[fallthrough]];
    case PauseCause::unrecorded:
      return gap.line() == Line::host_stall;
    default:
      return false;
  }
}

// Short pauses after each of several syncs in a step would overlap the GPU's work without those syncs.
void leave_to_host_sync(const Profile& profile, std::vector<const Pause*>& stalls) {
  if (stalls.empty() || profile.window.steps.empty()) return;
  const std::vector<Sync> syncs = find_syncs(profile);
  const auto after_sync = [&](const Pause* pause) {
    const Gap& gap = profile.sweep.gaps[pause->gap];
    return pause->cause != PauseCause::loading && gap.line() == Line::launch_gaps && any_returned(syncs, gap.time);
  };
  const auto count = static_cast<double>(std::count_if(stalls.begin(), stalls.end(), after_sync));
  if (count > kUsualSyncsPerStep * static_cast<double>(profile.window.steps.size())) std::erase_if(stalls, after_sync);
}

// Pauses of one sort, whichever line of the ledger each is in.
struct Stalls {
  std::vector<Loss> losses;
  std::vector<double> loads;
  Ledger lines;
  const Pause* longest = nullptr;
  double recurring = 0;

  Stalls(const Profile& profile, const std::vector<const Pause*>& pauses) {
    for (const Pause* pause : pauses) {
      const Gap& gap = profile.sweep.gaps[pause->gap];
      losses.push_back({gap.time.end - 1, static_cast<double>(gap.time.length())});
      lines[gap.line()] += gap.time.length();
      if (longest == nullptr || gap.time.length() > profile.sweep.gaps[longest->gap].time.length()) longest = pause;
      if (pause->cause == PauseCause::loading) loads.push_back(losses.back().ns);
    }
  }

  void claim(Proposal& proposal) const {
    if (recurring <= 0) return;
    // What does not recur is the excess of the longest pauses, so the short ones are claimed first.
    const double gaps_ns = std::min(recurring, static_cast<double>(lines[Line::launch_gaps]));
    const double stall_ns = recurring - gaps_ns;
    proposal.claim(kNone, Line::launch_gaps, {gaps_ns, 0.7 * gaps_ns, gaps_ns});
    proposal.claim(kNone, Line::host_stall, {stall_ns, 0.7 * stall_ns, stall_ns});
  }
};

// Start-up allocates too, but it gives nothing back.
bool frees_memory(const Profile& profile, const Pause& pause) {
  const Interval time = profile.sweep.gaps[pause.gap].time;
  const std::vector<HostCall>& calls = profile.timeline.host().calls;
  return std::any_of(calls.begin(), calls.end(), [&](const HostCall& call) {
    return call.start < time.end && call.end > time.start && contains(profile.timeline.name(call.name), "Free");
  });
}

// Start-up prepares too, but not in every step, and less each time. A pause between two steps may belong to either.
double repeated_preparation_ns(const Profile& profile, const Stalls& preparing) {
  if (preparing.losses.empty()) return 0;
  if (profile.window.steps.size() < 3 && !frees_memory(profile, *preparing.longest)) return 0;
  std::vector<Loss> by_start = preparing.losses;
  for (Loss& loss : by_start) loss.at -= static_cast<Nanoseconds>(loss.ns) - 1;
  const double ns = std::max(in_every_step_ns(profile, preparing.losses), in_every_step_ns(profile, by_start));
  return 2 * ns > static_cast<double>(preparing.lines.total()) ? ns : 0;
}

void describe(const Profile& profile, const Pause& longest, double ns, Finding& finding) {
  const std::string time = time_per_step(profile, ns);
  finding.source = source_line(profile.timeline, longest.range);
  if (longest.cause == PauseCause::loading) {
    finding.summary = fmt::format("The GPU waits {} while the host loads data.", time);
    finding.fix =
        "Load in the background: DataLoader(num_workers=8, pin_memory=True, persistent_workers=True). "
        "If the CPUs are already full, decode on the GPU or ask for more cores.";
    finding.where = "DataLoader";
  } else if (longest.cause == PauseCause::preparing) {
    finding.summary = fmt::format("The GPU waits {} while the host allocates or compiles again, longest{}.", time,
                                  longest.range == kNone ? " in the driver" : during(profile, longest));
    finding.fix = frees_memory(profile, longest)
                      ? "Remove torch.cuda.empty_cache() from the step. If there is none, memory is fragmented: set "
                        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
                      : "Pad varying shapes to a few sizes. TORCH_LOGS=recompiles names what compiles again.";
  } else if (longest.range != kNone) {
    finding.summary = fmt::format("The GPU waits {} for the host, longest{}.", time, during(profile, longest));
    finding.fix =
        "Move that work to the GPU or off the main thread. If it prepares input, do it in the workers of a "
        "DataLoader(num_workers=8).";
  } else {
    finding.summary = fmt::format("The GPU waits {} while the host does something else.", time);
    finding.fix =
        "Move that work off the main thread. If it is data loading, use DataLoader(num_workers=8, "
        "pin_memory=True); with_stack=True in the profiler shows what it is.";
  }
}

}  // namespace

std::optional<Proposal> find_input_stall(const Profile& profile, const Unclaimed& /*unclaimed*/) {
  if (only_collectives(profile)) return std::nullopt;
  const bool one_step = profile.window.steps.size() == 1;
  std::vector<const Pause*> stalls;
  std::vector<const Pause*> preparations;
  for (const Pause& pause : profile.pauses) {
    // What follows the last kernel of a lone step is as likely the profiler's shutdown.
    if (one_step && profile.sweep.gaps[pause.gap].next == kNone && pause.cause != PauseCause::loading) continue;
    if (is_stall(profile, pause)) stalls.push_back(&pause);
    if (pause.cause == PauseCause::preparing) preparations.push_back(&pause);
  }
  leave_to_host_sync(profile, stalls);

  // Loader workers deliver in bursts, so their stalls recur without being in most steps. One step cannot tell.
  Stalls host(profile, stalls);
  host.recurring = one_step ? static_cast<double>(host.lines.total())
                            : std::max({recurring_ns(profile, host.losses), intermittent_ns(profile, host.losses),
                                        sum_of_repeats(host.loads, 2)});
  Stalls preparing(profile, preparations);
  preparing.recurring = repeated_preparation_ns(profile, preparing);

  Proposal proposal;
  host.claim(proposal);
  preparing.claim(proposal);
  if (proposal.claims.empty()) return std::nullopt;
  const Stalls& main = preparing.recurring > host.recurring ? preparing : host;
  describe(profile, *main.longest, main.recurring, proposal.finding);
  if (one_step) proposal.finding.caveat = "One step cannot show whether this recurs.";
  return proposal;
}

}  // namespace gpuwhy
