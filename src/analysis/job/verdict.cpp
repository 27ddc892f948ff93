#include "analysis/job/verdict.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace gpuwhy {
namespace {

constexpr double kHealthyShare = 0.5;  // of the time, at one roof or the other
constexpr double kMostUnknown = 0.1;

std::optional<JobVerdict> verdict_on_errors(const Report& report) {
  std::set<XidClass> classes;
  for (const XidError& error : report.errors) classes.insert(error.info.xid_class);
  const bool faulty = std::ranges::any_of(
      report.gpus, [](const GpuReport& gpu) { return gpu.use && gpu.use->state == UseState::faulty; });
  if (faulty || classes.contains(XidClass::hardware) || classes.contains(XidClass::driver)) return JobVerdict::faulty;
  if (classes.contains(XidClass::capacity)) return JobVerdict::overloaded;
  if (report.gpus.empty()) return classes.empty() ? JobVerdict::no_errors : JobVerdict::errors;
  classes.erase(XidClass::informational);
  return classes.empty() ? std::nullopt : std::optional(JobVerdict::errors);
}

// For a job with nothing to change.
JobVerdict verdict_on_ledger(const GpuLedger& ledger) {
  if (ledger.share_of(ledger[Line::useful] + ledger[Line::memory_bound]) >= kHealthyShare) {
    const bool known = ledger.share(Line::unknown) <= kMostUnknown && ledger.math != Certainty::unknown;
    return known ? JobVerdict::healthy : JobVerdict::unknown;
  }
  if (ledger.total() == 0 || ledger.largest() == Line::unknown) return JobVerdict::unknown;
  return ledger.largest() == Line::host_stall ? JobVerdict::stalled : JobVerdict::inefficient;
}

JobVerdict verdict_on_state(UseState state) {
  using enum JobVerdict;
  constexpr JobVerdict kOfState[] = {unknown,     idle,      underused, busy,       unsaturated,
                                     inefficient, throttled, healthy,   overloaded, faulty};
  static_assert(name_of(kOfState[static_cast<std::size_t>(UseState::faulty)]) == name_of(UseState::faulty));
  return kOfState[static_cast<std::size_t>(state)];
}

JobVerdict verdict_on_logs(const Report& report) {
  std::set<JobVerdict> verdicts;
  for (const GpuReport& gpu : report.gpus)
    verdicts.insert(verdict_on_state(gpu.use ? gpu.use->state : UseState::unknown));
  if (verdicts.size() > 1) return JobVerdict::mixed;
  return verdicts.contains(JobVerdict::healthy) && !report.findings.empty() ? JobVerdict::fixable : *verdicts.begin();
}

}  // namespace

std::size_t main_gpu_of(const Report& report) {
  const auto sick = std::ranges::find_if(report.gpus, &GpuReport::worked_while_sick);
  if (sick != report.gpus.end()) return sick - report.gpus.begin();
  for (const Finding& finding : report.findings) {
    if (report.gpus[finding.gpu].ledger) return finding.gpu;
  }
  const auto busy = [](const GpuReport& gpu) {
    return std::pair(gpu.has_work(), gpu.timeline ? gpu.timeline->window_busy_ns
                                     : gpu.ledger ? gpu.ledger->total()
                                                  : -1);
  };
  return std::ranges::max_element(report.gpus,
                                  [&](const GpuReport& a, const GpuReport& b) { return busy(a) < busy(b); }) -
         report.gpus.begin();
}

JobVerdict verdict_on(const Report& report) {
  if (report.ran_on_sick_card()) return JobVerdict::faulty;
  if (const std::optional<JobVerdict> verdict = verdict_on_errors(report)) return *verdict;
  const GpuReport& gpu = report.gpus[report.main_gpu];
  if (!gpu.has_work()) return verdict_on_logs(report);
  if (!report.plan.entries.empty() || std::ranges::any_of(report.findings, &Finding::risk)) return JobVerdict::fixable;
  return gpu.ledger ? verdict_on_ledger(*gpu.ledger) : JobVerdict::unknown;
}

}  // namespace gpuwhy
