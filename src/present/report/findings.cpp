// What to fix, and the evidence that it rests on.
#include <algorithm>
#include <cmath>

#include "analysis/job/gpu_label.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

std::string without_findings(JobVerdict verdict, const GpuLedger& ledger) {
  if (verdict == JobVerdict::healthy) return "This job is healthy: no known fix would save 3% of its time.";
  if (verdict == JobVerdict::unknown) {
    return "No fix was found, but too little is known of these kernels to call the job healthy.";
  }
  if (verdict == JobVerdict::stalled) {
    return "Most of the time is pauses that no fix is ranked for; see the warning. If they are warm-up, record later "
           "steps.";
  }
  if (verdict != JobVerdict::inefficient) return "No fix for its speed was found, but a GPU had errors.";
  Ledger losses = ledger;
  losses[Line::useful] = 0;
  return fmt::format(
      "No known fix would save 3% of the time. The largest loss is {}, at {}; --kernels shows each kernel.",
      label_of(losses.largest()), format_percent(ledger.share(losses.largest())));
}

// "60-75 ms" a step for a share of the window. Any other saving is in percent, since it shortens no step.
std::string saving_range(const Saving& saving, const GpuReport& gpu) {
  if (saving.basis == SavingBasis::window) {
    const double length = gpu.per_step(gpu.timeline->window_ns);
    return format_duration_range(saving.low * length, saving.high * length);
  }
  const long low = std::lround(saving.low * 100);
  const long high = std::lround(saving.high * 100);
  const char* of = saving.basis == SavingBasis::per_token    ? " a token"
                   : saving.basis == SavingBasis::per_sample ? " a sample"
                                                             : "";
  return low == high ? fmt::format("{}%{}", low, of) : fmt::format("{}-{}%{}", low, high, of);
}

FindingText text_of(const Finding& finding, const Report& report) {
  const GpuReport& gpu = report.gpus[finding.gpu];
  // Where all are of one GPU, the headline names it.
  const bool several = gpu.ledger && std::ranges::any_of(report.findings, [&](const Finding& other) {
                         return other.gpu != finding.gpu && report.gpus[other.gpu].ledger;
                       });
  std::string about(name_of(finding.cause));
  for (const std::string& part : {several ? gpu_label(report, finding.gpu) : "", finding.where, source_of(finding)}) {
    if (!part.empty()) about += " · " + part;
  }
  if (finding.evidence == Evidence::inferred) about += " · inferred";
  return {.summary = finding.summary,
          .fix = fix_of(finding),
          .saving = finding.risk ? "" : saving_range(finding.saving, gpu),
          .about = about,
          .caveat = finding.caveat,
          .brief = fmt::format("{} ({}{})", name_of(finding.cause), format_percent(finding.saving.share),
                               finding.maybe_profiler ? ", possibly the profiler's doing" : "")};
}

}  // namespace

Section findings_section(const View& view) {
  const Report& report = view.report;
  if (report.findings.empty()) {
    if (!view.gpu.ledger) return {};
    return {"Findings", {Paragraph{without_findings(report.verdict, *view.gpu.ledger), Tone::bold}}};
  }
  std::vector<FindingText> findings;
  findings.reserve(report.findings.size());
  for (const Finding& finding : report.findings) findings.push_back(text_of(finding, report));
  return {"Fix first",
          {findings},
          Section::Standing::announced,
          view.gpu.steps() > 0 ? "estimated saving per step" : "estimated saving"};
}

Section evidence_section(const View& view) {
  const Report& report = view.report;
  if (report.evidence.empty()) return {};
  const std::string more = report.learn_more.empty() ? "" : " " + report.learn_more;
  return {"", {Paragraph{fmt::format("Evidence: {}.{}", report.evidence, more), Tone::dim}}};
}

}  // namespace gpuwhy
