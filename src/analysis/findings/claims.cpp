#include "analysis/findings/claims.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/findings/host_pace.hpp"
#include "analysis/findings/plain_advice.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/idle_time.hpp"

namespace gpuwhy {

// Each is defined in the file of its id.
Rule find_decode_bound, find_exposed_communication, find_exposed_copies, find_fusion, find_host_sync, find_input_stall,
    find_launch_bound, find_lower_precision, find_misaligned_shapes, find_no_tensor_cores, find_small_grid,
    find_straggler, find_unfused_attention, find_wave_quantization;
Rule find_divergence, find_time_slicing, find_uncoalesced;

namespace {

struct NamedRule {
  std::string_view id;
  Rule* find;
  bool keeps_launches = false;  // its fix speeds kernels up, and leaves the host as much to do
};

// Specific rules come first, and later ones see only the time that is left.
constexpr NamedRule kRules[] = {
    {"time_slicing", find_time_slicing},
    {"input_stall", find_input_stall},
    {"exposed_copies", find_exposed_copies},
    {"host_sync", find_host_sync},
    {"launch_bound", find_launch_bound},
    {"straggler", find_straggler},
    {"exposed_communication", find_exposed_communication},
    {"no_tensor_cores", find_no_tensor_cores, true},
    {"unfused_attention", find_unfused_attention},
    {"misaligned_shapes", find_misaligned_shapes, true},
    {"small_grid", find_small_grid, true},
    {"wave_quantization", find_wave_quantization, true},
    {"uncoalesced", find_uncoalesced, true},
    {"divergence", find_divergence, true},
    {"decode_bound", find_decode_bound},
    {"fusion", find_fusion},
    {"lower_precision", find_lower_precision, true},
};

constexpr Line kLaterLines[] = {Line::inefficient,    Line::unknown,      Line::empty_sms,
                                Line::slow_precision, Line::memory_bound, Line::throttled};

// Moves the claim from `from` to `to`, as far as it is there. Returns the saving that this supports.
Saving draw(const Claim& claim, Ledger& from, Ledger& to) {
  double available = 0;
  Nanoseconds drawn = 0;
  const auto take = [&](Line line) {
    const auto held = static_cast<double>(from[line]);
    const Nanoseconds ns = std::llround(std::clamp(claim.saving.ns - static_cast<double>(drawn), 0.0, held));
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
  return {ns, std::clamp(claim.saving.low_ns * ns / claim.saving.ns, 0.0, ns),
          std::clamp(claim.saving.high_ns, ns, available)};
}

void point_at_works(const Account& account, const KernelTable& table, const Proposal& proposal, Finding& finding) {
  if (proposal.main_work() == kNone) return;
  const Work& main = account.works()[proposal.main_work()];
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

}  // namespace

Diagnosis diagnose(const Account& account, const KernelTable& table) {
  Diagnosis diagnosis;
  if (account.length_ns() <= 0) return diagnosis;
  Unclaimed unclaimed{.idle = account.idle};
  for (const Work& work : account.works()) unclaimed.works.push_back(work.ledger);

  for (const NamedRule& rule : kRules) {
    std::optional<Proposal> proposal = rule.find(account, unclaimed);
    if (!proposal) continue;
    if (rule.keeps_launches) limit_to_host_pace(account, *proposal);
    Finding finding = proposal->finding;
    Unclaimed after = unclaimed;
    Saving saving;
    for (const Claim& claim : proposal->claims) {
      saving += draw(claim, claim.work == kNone ? after.idle : after.works[claim.work], finding.claimed);
    }
    finding.id = rule.id;
    finding.saving = saving.ns / account.length_ns();
    finding.saving_low = saving.low_ns / account.length_ns();
    finding.saving_high = saving.high_ns / account.length_ns();
    if (finding.saving < kSmallestSaving) continue;
    if (!uses_pytorch(account)) finding.fix = plain_advice(rule.id).value_or(proposal->finding.fix);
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
