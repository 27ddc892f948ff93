#include "present/export/report_markdown.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/export/overview.hpp"
#include "present/json/kernel_fields.hpp"
#include "present/report/headline.hpp"
#include "present/writers/markdown.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostKernels = 15;
constexpr std::size_t kMostGpus = 32;
constexpr std::size_t kBarWidth = 20;

std::string figures_line(const GpuReport& gpu) {
  std::vector<std::string> parts;
  for (const Figure& figure : figures_of(gpu)) {
    parts.push_back(fmt::format("{} **{}**{}{}", figure.label, markdown_text(figure.value),
                                figure.unit.empty() ? "" : " ", markdown_text(figure.unit)));
  }
  return parts.empty() ? "" : '\n' + join(parts, " · ") + '\n';
}

std::string ledger_block(const GpuReport& gpu) {
  if (!gpu.ledger) return {};
  const Ledger& ledger = *gpu.ledger;
  std::array lines = kLines;
  std::stable_sort(lines.begin(), lines.end(), [&](Line a, Line b) { return ledger[a] > ledger[b]; });
  TextTable table{.columns = {{"ledger", kLeft}, {"share"}, {gpu.steps() == 0 ? "time" : "per step"}, {"", kLeft}}};
  for (const Line line : lines) {
    if (ledger[line] <= 0) continue;
    const std::optional<double> share = window_share(gpu, ledger[line]);
    table.rows.push_back({std::string(label_of(line)), format_percent(share),
                          format_duration(gpu.per_step(ledger[line])), bar(share.value_or(0), kBarWidth)});
  }
  const std::string notes = join(ledger_notes(gpu), " ");
  return markdown_table(table) + (notes.empty() ? "" : '\n' + markdown_text(notes) + '\n');
}

std::string findings_block(const Report& report) {
  if (report.findings.empty()) {
    const std::string text = without_findings(report);
    return text.empty() ? "" : fmt::format("\n**{}**\n", markdown_text(text));
  }
  std::string out = fmt::format("\n#### Fix first ({})\n\n", saving_heading(report));
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const Finding& finding = report.findings[i];
    out += fmt::format("{}. **{}**: {}\n", i + 1, finding.risk ? "Risk" : markdown_text(saving_range(report, finding)),
                       markdown_text(finding.summary));
    const auto detail = [&](std::string_view label, const std::string& text) {
      if (!text.empty()) out += fmt::format("    - {}: {}\n", label, markdown_text(text));
    };
    detail("Fix", fix_of(finding));
    detail("GPU", finding_label(report, finding));
    detail("Where", finding.where);
    detail("Source", source_of(finding));
    detail("Note", finding.caveat);
  }
  return out;
}

std::string gpus_block(const Report& report) {
  if (report.gpus.size() < 2) return {};
  const bool timed = report.gpus[main_gpu(report)].ledger.has_value();
  TextTable table{.columns = {{"GPU", kLeft},
                              {"busy"},
                              {timed ? "useful" : "saturation"},
                              {timed ? "in collectives" : "power, W"},
                              {"", kLeft}}};
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    if (i >= kMostGpus && report.straggler != i) continue;
    const GpuReport& gpu = report.gpus[i];
    if (timed) {
      table.rows.push_back({gpu_label(report, i), format_percent(gpu.busy_share()),
                            format_percent(line_share(gpu, Line::useful)),
                            format_percent(window_share(
                                gpu, (gpu.timeline ? std::optional(gpu.timeline->collective_ns) : std::nullopt))),
                            report.straggler == i ? "straggler" : ""});
    } else if (gpu.use) {
      table.rows.push_back({gpu_label(report, i), format_percent(gpu.use->utilization),
                            format_percent(gpu.use->saturation.value),
                            format_number(gpu.use->mean[Metric::power_watts]), std::string(name_of(gpu.use->state))});
    }
  }
  const std::size_t left = report.gpus.size() - table.rows.size();
  return markdown_table(table) + (left > 0 ? fmt::format("\nNot shown: {}.\n", format_count(left, "GPU")) : "");
}

std::string kernels_block(const GpuReport& gpu) {
  if (gpu.kernels.empty()) return {};
  const std::string per = gpu.steps() == 0 ? "" : " per step";
  TextTable table{.columns = {{"kernel", kLeft},
                              {"operator", kLeft},
                              {"time" + per},
                              {"TFLOP/s"},
                              {"GB/s"},
                              {"of roof"},
                              {"bound", kLeft}}};
  for (const KernelRow& row : gpu.kernels) {
    if (table.rows.size() == kMostKernels) break;
    table.rows.push_back({shorten(row.short_name, 60), shorten(row.op, 40),
                          format_duration(row.time_ns ? std::optional(gpu.per_step(*row.time_ns)) : std::nullopt),
                          format_number(row.tflops > 0 ? row.tflops : std::nullopt), format_number(row.gbps),
                          format_percent(row.roofline_share), std::string(name_of(row.bound))});
  }
  return fmt::format("\n<details><summary>The top {} of {}</summary>\n{}\n</details>\n", table.rows.size(),
                     format_count(std::ssize(gpu.kernels), "kernel"), markdown_table(table));
}

}  // namespace

std::string report_markdown(const Report& report) {
  const GpuReport none;
  const std::size_t index = report.gpus.empty() ? 0 : main_gpu(report);
  const GpuReport& gpu = report.gpus.empty() ? none : report.gpus[index];
  const Headline headline = headline_of(report, index);
  std::string out = fmt::format("### {}{}{}\n", markdown_text(headline.subject), headline.subject.empty() ? "" : ": ",
                                markdown_text(headline.verdict));
  if (gpu.ledger || report.gpus.size() == 1) out += figures_line(gpu);
  for (const std::string& remark : remarks_on(report)) out += '\n' + markdown_text(remark) + '\n';
  out += ledger_block(gpu) + findings_block(report) + markdown_table(errors_table(report)) + gpus_block(report);
  out += markdown_table(mig_table(gpu)) + kernels_block(gpu) + markdown_warnings(report.warnings);
  return report.evidence.empty() ? out : out + fmt::format("\nEvidence: {}.\n", markdown_text(report.evidence));
}

}  // namespace gpuwhy
