#include "analysis/findings/diagnosis.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/findings/telemetry_rule.hpp"
#include "analysis/job/evidence.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostNamed = 4;
#define GPUWHY_TELEMETRY_ROW(id) {Cause::id, rules::id},
constexpr std::pair<Cause, TelemetryRule*> kTelemetryRules[] = {GPUWHY_TELEMETRY_CAUSES(GPUWHY_TELEMETRY_ROW)};

// Of several GPUs with the same cause, the one that gains most describes it.
Diagnosis from_kernels(const Job& job, const Report& report) {
  Diagnosis all;
  for (std::size_t gpu = 0; gpu < job.gpus.size(); ++gpu) {
    if (!job.speaks_for_job(gpu)) continue;
    Diagnosis own = claim_time(job.gpus[gpu], report.gpus[gpu]);
    all.warnings.append(own.warnings);
    for (Finding& finding : own.findings) {
      finding.gpu = gpu;
      const auto same =
          std::ranges::find_if(all.findings, [&](const Finding& other) { return other.cause == finding.cause; });
      if (same == all.findings.end()) {
        all.findings.push_back(std::move(finding));
      } else if (finding.saving.share > same->saving.share) {
        *same = std::move(finding);
      }
    }
  }
  return all;
}

std::vector<GpuTelemetry> cases_of(const Job& job, const Report& report, const std::vector<Finding>& of_kernels) {
  const bool beside_kernels = !only_logs(report);
  std::vector<GpuTelemetry> cases;
  for (std::size_t i = 0; i < job.gpus.size(); ++i) {
    cases.push_back({*job.gpus[i].telemetry, report.gpus[i], nullptr, {}, beside_kernels, !of_kernels.empty()});
  }
  for (const HostUse& host : report.hosts) {
    for (const std::size_t gpu : host.gpus) cases[gpu].host = &host;
  }
  for (const Finding& finding : of_kernels) cases[finding.gpu].claimed += finding.claimed;
  return cases;
}

// It describes the worst GPU, names the others, and saves a share of all the GPUs' time.
Finding merge(std::vector<Finding> found, const Report& report) {
  // GPUs that the report would show as equal stay in their order.
  std::ranges::stable_sort(found, {}, [](const Finding& finding) { return -std::lround(finding.saving.share * 100); });
  Finding merged = found.front();
  if (report.gpus.size() == 1) return merged;
  for (const auto part : {&Saving::share, &Saving::low, &Saving::high}) {
    double sum = 0;
    for (const Finding& finding : found) sum += finding.saving.*part;
    merged.saving.*part = sum / static_cast<double>(report.gpus.size());
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(found.size(), kMostNamed); ++i) names.push_back(report.gpus[found[i].gpu].label);
  merged.where = join(names, ", ");
  if (found.size() > kMostNamed) merged.where += fmt::format(" and {} more", found.size() - kMostNamed);
  if (found.size() > 1) merged.summary += fmt::format(" That is the worst of {} such GPUs.", found.size());
  return merged;
}

}  // namespace

Diagnosis diagnose(const Job& job, const Report& report) {
  // On a sick card, any saving in the program would be worked out from the wrong times.
  const bool spoiled = report.ran_on_sick_card();
  Diagnosis diagnosis = spoiled ? Diagnosis() : from_kernels(job, report);
  std::vector<Finding>& findings = diagnosis.findings;
  const std::vector<GpuTelemetry> cases = cases_of(job, report, findings);
  for (const auto& [cause, rule] : kTelemetryRules) {
    std::vector<Finding> found;
    for (std::size_t gpu = 0; gpu < cases.size(); ++gpu) {
      if ((spoiled || cases[gpu].gpu.sick()) && cause != Cause::throttling) continue;
      std::optional<Finding> finding = rule(cases[gpu]);
      if (!finding || (finding->saving.share < kSmallestSaving && !finding->risk)) continue;
      finding->cause = cause;
      finding->gpu = gpu;
      if (finding->claimed.total() == 0) finding->saving.basis = SavingBasis::logged_time;
      if (finding->caveat.empty() && cases[gpu].gpu.use && cases[gpu].gpu.use->readings == 1) {
        finding->caveat = "This is a single reading; log for some minutes before acting on it.";
      }
      found.push_back(std::move(*finding));
    }
    if (found.empty()) continue;
    Finding& merged = findings.emplace_back(merge(std::move(found), report));
    if (merged.saving.share > 0) merged.actions[0].saving = merged.saving;
  }
  std::ranges::stable_sort(findings, [](const Finding& a, const Finding& b) {
    return std::pair(!a.maybe_profiler, a.saving.share) > std::pair(!b.maybe_profiler, b.saving.share);
  });
  return diagnosis;
}

}  // namespace gpuwhy
