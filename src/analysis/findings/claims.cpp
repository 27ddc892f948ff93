#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/engine_advice.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/program_signs.hpp"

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

void point_at_works(const Account& account, const GpuReport& gpu, const Proposal& proposal, Finding& finding) {
  if (proposal.main().work == kNone) return;
  const Work& main = account.works()[proposal.main().work];
  if (finding.where.empty()) finding.where = label_of(account, *proposal.example);
  if (main.lane == Lane::compute && finding.evidence == Evidence::derived) {
    finding.evidence = std::max(main.evidence, Evidence::inferred);
  }
  std::set<std::string_view> names;
  for (const Claim& claim : proposal.claims) {
    if (claim.work == kNone) continue;
    for (const Part& part : account.works()[claim.work].parts) {
      if (part.calls > 0) names.insert(account.timeline.name(part.name));
    }
  }
  for (std::size_t row = 0; row < gpu.kernels.size(); ++row) {
    if (names.contains(gpu.kernels[row].name)) finding.kernels.push_back(row);
  }
}

// The one that `where` is about.
Index main_site_of(const Proposal& proposal) {
  if (!proposal.sites_ns.empty()) return proposal.sites_ns[0].first;
  return proposal.example != nullptr && !proposal.example->sites.empty() ? proposal.example->sites[0].site : kNone;
}

Site library_site_of(const Timeline& timeline, Index site) {
  const Frame* frame = timeline.library_frame(site);
  if (frame == nullptr) return {};
  return {std::string(timeline.name(frame->file)), frame->line, std::string(timeline.name(frame->function))};
}

std::vector<Site> sites_of(const Account& account, const Proposal& proposal) {
  std::map<Site, double> site_ns;
  const Timeline& timeline = account.timeline;
  for (const auto& [site, ns] : proposal.sites_ns) site_ns[timeline.site(site)] += ns;
  for (const Claim& claim : proposal.claims) {
    if (claim.work == kNone) continue;
    const Work& work = account.works()[claim.work];
    for (const SiteShare& share : work.sites) {
      site_ns[timeline.site(share.site)] += claim.gain.ns * share.time_ns / std::max(work.time_ns(), 1.0);
    }
  }
  site_ns[timeline.site(main_site_of(proposal))] = kAllOfIt;
  site_ns.erase(Site{});

  std::vector<Site> sites;
  sites.reserve(site_ns.size());
  for (const auto& [site, ns] : site_ns) sites.push_back(site);
  std::ranges::stable_sort(sites, [&](const Site& a, const Site& b) { return site_ns[a] > site_ns[b]; });
  return sites;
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

Diagnosis claim_time(const Account& account, const GpuReport& gpu) {
  Diagnosis diagnosis;
  if (account.length_ns() <= 0) return diagnosis;
  Unclaimed unclaimed = all_time_of(account);
  const Program program = program_of(account);

  for (const auto& [cause, rule] : kRules) {
    std::optional<Proposal> proposal = rule(account, unclaimed);
    if (!proposal || proposal->claims.empty() || !can_be_made(proposal->main().action, program)) continue;
    std::erase_if(proposal->finding.actions, [&](const Advice& each) { return !can_be_made(each.action, program); });
    const Claim& main = proposal->main();
    if (proposal->finding.actions.empty()) proposal->finding.advise(main.action);
    if (proposal->example == nullptr && main.work != kNone) proposal->example = &account.works()[main.work];
    if (row_of(proposal->finding.actions[0].action.id).keeps_launches) limit_to_host_pace(account, *proposal);
    Unclaimed after = unclaimed;
    Finding finding = settle(account, *proposal, after);
    if (finding.saving.share < kSmallestSaving) continue;
    finding.cause = cause;
    finding.program = program;
    finding.sites = sites_of(account, *proposal);
    finding.library_site = library_site_of(account.timeline, main_site_of(*proposal));
    point_at_works(account, gpu, *proposal, finding);
    diagnosis.findings.push_back(std::move(finding));
    unclaimed = std::move(after);
  }
  if (static_cast<double>(unclaimed.idle[Line::host_stall]) >= kSmallestSaving * account.length_ns()) {
    diagnosis.warnings.add({WarningId::unexplained_stall, describe_unclaimed_stall(account)});
  }
  return diagnosis;
}

}  // namespace gpuwhy
