#include "analysis/findings/claims.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/findings/host_pace.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/idle_time.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

#define GPUWHY_ROW(id) {Cause::id, rules::id},
constexpr std::pair<Cause, Rule*> kRules[] = {GPUWHY_KERNEL_CAUSES(GPUWHY_ROW)};

constexpr Line kLaterLines[] = {Line::inefficient,    Line::unknown,      Line::empty_sms,
                                Line::slow_precision, Line::memory_bound, Line::throttled};

// Moves the claim from `from` to `to`, as far as it is there. Returns the gain that this supports.
Gain draw(const Claim& claim, Ledger& from, Ledger& to) {
  double available = 0;
  Nanoseconds drawn = 0;
  const auto take = [&](Line line) {
    const auto held = static_cast<double>(from[line]);
    const Nanoseconds ns = std::llround(std::clamp(claim.gain.ns - static_cast<double>(drawn), 0.0, held));
    available += held;
    from[line] -= ns;
    to[line] += ns;
    drawn += ns;
  };
  take(claim.line);
  for (const Line line : kLaterLines) {
    if (claim.work != kNone && line != claim.line && claim.line != Line::other_process) take(line);
  }
  const auto ns = static_cast<double>(drawn);
  return {ns, std::clamp(claim.gain.low_ns * ns / claim.gain.ns, 0.0, ns),
          std::clamp(claim.gain.high_ns, ns, available)};
}

void point_at_works(const Account& account, const KernelTable& table, const Proposal& proposal, Finding& finding) {
  if (proposal.main().work == kNone) return;
  const Work& main = account.works()[proposal.main().work];
  if (finding.where.empty()) finding.where = label_of(account, main);
  if (finding.source.empty()) finding.source = source_line(account.timeline, main.range);
  if (main.lane == Lane::compute && finding.evidence == Evidence::derived) {
    finding.evidence = std::max(main.evidence, Evidence::inferred);
  }
  std::set<std::size_t> rows;
  for (const Claim& claim : proposal.claims) {
    if (claim.work == kNone) continue;
    for (const Part& part : account.works()[claim.work].parts) {
      if (part.calls > 0) rows.insert(table.row_of.at(part.name));
    }
  }
  finding.kernels.assign(rows.begin(), rows.end());
}

bool uses_pytorch(const Account& account) {
  const Timeline& timeline = account.timeline;
  return contains(timeline.recording().format, "PyTorch") ||
         std::any_of(account.works().begin(), account.works().end(), [&](const Work& work) {
           const std::string_view kernel = timeline.name(work.parts[0].name);
           // A name may be mangled, or cut to its function as Nsight Compute does.
           return contains(kernel, "at::") || contains(kernel, "2at6native") ||
                  contains(kernel, "elementwise_kernel") || kernel.starts_with("triton_") ||
                  timeline.name(work.op).starts_with("aten::");
         });
}

// Takes the claims out of what is unclaimed, and states what they yield, in all and for each action.
Finding settle(const Account& account, const Proposal& proposal, Unclaimed& unclaimed) {
  Finding finding = proposal.finding;
  if (finding.saving.basis == SavingBasis::window && !account.has_timeline())
    finding.saving.basis = SavingBasis::kernel_time;
  Gain total;
  std::vector<Gain> gains(finding.actions.size());
  for (const Claim& claim : proposal.claims) {
    const Gain gain = draw(claim, claim.work == kNone ? unclaimed.idle : unclaimed.works[claim.work], finding.claimed);
    total += gain;
    for (std::size_t i = 0; i < gains.size(); ++i) {
      if (finding.actions[i].action == claim.action) gains[i] += gain;
    }
  }
  const auto saving_of = [&](const Gain& gain) {
    const double length = account.length_ns();
    return Saving{gain.ns / length, gain.low_ns / length, gain.high_ns / length, finding.saving.basis};
  };
  finding.saving = saving_of(total);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    if (gains[i].ns > 0) finding.actions[i].saving = saving_of(gains[i]);
  }
  return finding;
}

}  // namespace

Diagnosis diagnose(const Account& account, const KernelTable& table) {
  Diagnosis diagnosis;
  if (account.length_ns() <= 0) return diagnosis;
  Unclaimed unclaimed{.idle = account.idle};
  for (const Work& work : account.works()) unclaimed.works.push_back(work.ledger);

  for (const auto& [cause, rule] : kRules) {
    std::optional<Proposal> proposal = rule(account, unclaimed);
    if (!proposal || proposal->claims.empty()) continue;
    if (proposal->finding.actions.empty()) proposal->finding.advise(proposal->main().action);
    if (row_of(proposal->finding.actions[0].action.id).keeps_launches) limit_to_host_pace(account, *proposal);
    Unclaimed after = unclaimed;
    Finding finding = settle(account, *proposal, after);
    if (finding.saving.share < kSmallestSaving) continue;
    finding.cause = cause;
    finding.framework = uses_pytorch(account) ? Framework::pytorch : Framework::none;
    point_at_works(account, table, *proposal, finding);
    diagnosis.findings.push_back(std::move(finding));
    unclaimed = std::move(after);
  }
  if (static_cast<double>(unclaimed.idle[Line::host_stall]) >= kSmallestSaving * account.length_ns()) {
    diagnosis.warnings.add({WarningId::unexplained_stall, describe_unclaimed_stall(account)});
  }
  return diagnosis;
}

}  // namespace gpuwhy
