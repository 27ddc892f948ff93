#include "base/format.hpp"
#include "present/diff/diff.hpp"
#include "present/diff/wording.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace {

Tone tone_of(Diff::Verdict verdict) {
  return verdict == Diff::Verdict::faster ? Tone::good : verdict == Diff::Verdict::slower ? Tone::bad : Tone::bold;
}

std::string finding_lines(const FindingChange& finding, const Console& console) {
  const std::string saving = saving_line(finding);
  return labelled(console, name_of(finding.status),
                  std::string(name_of(finding.cause)) + (saving.empty() ? "" : ": " + saving)) +
         labelled(console, "", finding.summary);
}

}  // namespace

std::string render_diff(const Diff& diff, std::optional<double> limit, const Console& console) {
  std::string out = paragraph(console, tone_of(diff.verdict), diff_headline(diff));
  out += labelled(console, "before", run_line(diff.before)) + labelled(console, "after", run_line(diff.after));
  if (!diff.plan.changes.empty()) out += '\n' + render_table(plan_table(diff), console);
  if (diff.plan.predicted) out += paragraph(console, Tone::plain, plan_line(diff), 2);
  for (const Table& table : diff_tables(diff)) {
    if (!table.rows.empty()) out += '\n' + render_table(table, console);
  }
  if (!diff.findings.empty()) out += '\n' + paragraph(console, Tone::bold, "Findings");
  for (const FindingChange& finding : diff.findings) out += finding_lines(finding, console);
  if (limit) {
    out +=
        '\n' + paragraph(console, diff.slower_by_more_than(*limit) ? Tone::bad : Tone::good, gate_line(diff, *limit));
  }
  return out;
}

std::string diff_markdown(const Diff& diff, std::optional<double> limit) {
  std::string out = fmt::format("### {}\n\n", markdown_text(diff_headline(diff)));
  if (limit) out += fmt::format("**{}**\n\n", markdown_text(gate_line(diff, *limit)));
  out += fmt::format("- Before: {}\n- After: {}\n", markdown_text(run_line(diff.before)),
                     markdown_text(run_line(diff.after)));
  out += markdown_table(plan_table(diff));
  if (diff.plan.predicted) out += fmt::format("\n{}\n", markdown_text(plan_line(diff)));
  Table findings{.columns = {{"finding", kLeft}, {"status", kLeft}, {"saving", kLeft}}};
  for (const FindingChange& finding : diff.findings) {
    findings.add({finding.summary, std::string(name_of(finding.status)), saving_line(finding)});
  }
  out += markdown_table(findings);
  for (const Table& table : diff_tables(diff)) out += markdown_table(table);
  return out + markdown_warnings(diff.warnings);
}

}  // namespace gpuwhy
