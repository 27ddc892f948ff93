#include "analysis/findings/telemetry/rules.hpp"

#include <algorithm>

#include "analysis/job/evidence.hpp"
#include "analysis/job/gpu_label.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostNamed = 4;
#define GPUWHY_TELEMETRY_ROW(id) {Cause::id, rules::id},
constexpr std::pair<Cause, TelemetryRule*> kTelemetryRules[] = {GPUWHY_TELEMETRY_CAUSES(GPUWHY_TELEMETRY_ROW)};

std::vector<GpuTelemetry> cases_of(const Report& report, std::span<const Recording> recordings) {
  const bool beside_kernels = !only_logs(report);
  std::vector<GpuTelemetry> cases;
  for (const GpuReport& gpu : report.gpus) {
    const Gpu& recorded = recordings[gpu.telemetry_recording].gpus[gpu.telemetry_gpu];
    cases.push_back({recorded, gpu, nullptr, {}, beside_kernels, !report.findings.empty()});
  }
  for (const HostUse& host : report.hosts) {
    for (const std::size_t gpu : host.gpus) cases[gpu].host = &host;
  }
  for (const Finding& finding : report.findings) cases[finding.gpu].claimed += finding.claimed;
  return cases;
}

Finding merge(std::vector<Finding> found, const Report& report) {
  std::stable_sort(found.begin(), found.end(),
                   [](const Finding& a, const Finding& b) { return a.saving.share > b.saving.share; });
  Finding merged = found.front();
  if (report.gpus.size() == 1) return merged;
  for (const auto part : {&Saving::share, &Saving::low, &Saving::high}) {
    double sum = 0;
    for (const Finding& finding : found) sum += finding.saving.*part;
    merged.saving.*part = sum / static_cast<double>(report.gpus.size());
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(found.size(), kMostNamed); ++i) names.push_back(gpu_label(report, found[i].gpu));
  merged.where = join(names, ", ");
  if (found.size() > kMostNamed) merged.where += fmt::format(" and {} more", found.size() - kMostNamed);
  if (found.size() > 1) merged.summary += fmt::format(" That is the worst of {} such GPUs.", found.size());
  return merged;
}

}  // namespace

void add_use_findings(Report& report, std::span<const Recording> recordings) {
  const std::vector<GpuTelemetry> cases = cases_of(report, recordings);
  for (const auto& [cause, rule] : kTelemetryRules) {
    std::vector<Finding> found;
    for (std::size_t gpu = 0; gpu < cases.size(); ++gpu) {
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
    Finding& merged = report.findings.emplace_back(merge(std::move(found), report));
    if (merged.saving.share > 0) merged.actions[0].saving = merged.saving;
  }
}

}  // namespace gpuwhy
