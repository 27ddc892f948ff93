// The causes of lost time, and the evidence that they rest on.
#include <algorithm>

#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

// A finding knows its usual fix, and only the plan knows whether that applies to this job.
std::string fix_beside_plan(const Report& report, std::size_t position) {
  const Finding& finding = report.findings[position];
  const std::vector<PlanEntry>& entries = report.plan.entries;
  const auto is_usual = [&](const PlanEntry& entry) { return entry.action.id == finding.actions[0].action.id; };
  if (finding.risk || finding.gpu != report.main_gpu || std::ranges::any_of(entries, is_usual)) return fix_of(finding);
  const auto removes = [&](const PlanEntry& entry) { return std::ranges::count(entry.causes, position) > 0; };
  const auto entry = std::ranges::find_if(entries, removes);
  return entry != entries.end() ? fmt::format("Change {} of the plan.", entry - entries.begin() + 1)
                                : "None: no change for it applies here and would save 3% alone.";
}

}  // namespace

std::string saving_range(const Saving& saving, double length_ns) {
  if (saving.basis == SavingBasis::window)
    return format_duration_range(saving.low * length_ns, saving.high * length_ns);
  const char* of = saving.basis == SavingBasis::per_token    ? " a token"
                   : saving.basis == SavingBasis::per_sample ? " a sample"
                                                             : "";
  return format_percent_range(saving.low, saving.high) + of;
}

// Where all findings are of one GPU, the headline names it.
std::string label_among_several(const Report& report, std::size_t gpu) {
  const auto of_another = [&](const Finding& finding) { return finding.gpu != gpu && report.gpus[finding.gpu].ledger; };
  return report.gpus[gpu].ledger && std::ranges::any_of(report.findings, of_another) ? report.gpus[gpu].label : "";
}

RankedItem finding_item(const Finding& finding, const Report& report) {
  const GpuReport& gpu = report.gpus[finding.gpu];
  const std::string label = label_among_several(report, finding.gpu);
  std::string about(name_of(finding.cause));
  for (const std::string& part : {label, finding.where, source_of(finding)}) {
    if (!part.empty()) about += " · " + part;
  }
  if (finding.evidence == Evidence::inferred) about += " · inferred";
  return {.title = finding.summary,
          .detail_label = "Fix",
          .detail = fix_of(finding),
          .saving = finding.risk ? "" : saving_range(finding.saving, gpu.step_ns()),
          .about = about,
          .caveat = finding.caveat,
          .brief = fmt::format("{} ({}{}{})", name_of(finding.cause), format_percent(finding.saving.share),
                               label.empty() ? "" : " of " + label,
                               finding.maybe_profiler ? ", possibly the profiler's doing" : "")};
}

// Without kernels there is nothing to replay, and the findings are the plan.
Section findings_section(const View& view) {
  const Report& report = view.report;
  if (report.findings.empty()) return {};
  std::vector<RankedItem> findings;
  findings.reserve(report.findings.size());
  for (const Finding& finding : report.findings) findings.push_back(finding_item(finding, report));
  if (!view.gpu.ledger) return {"Fix first", {findings}, Section::Standing::announced, "estimated saving"};
  for (std::size_t i = 0; i < findings.size() && !report.plan.too_short; ++i)
    findings[i].detail = fix_beside_plan(report, i);
  return {"Causes",
          {findings},
          Section::Standing::secondary,
          view.gpu.steps() > 0 ? "time per step; they add up" : "they add up"};
}

Section evidence_section(const View& view) {
  const Report& report = view.report;
  if (report.evidence.empty()) return {};
  const std::string more = report.learn_more.empty() ? "" : " " + report.learn_more;
  return {"", {Paragraph{fmt::format("Evidence: {}.{}", report.evidence, more), Tone::dim}}};
}

}  // namespace gpuwhy
