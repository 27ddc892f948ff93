#include "present/writers/terminal.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/labelled.hpp"
#include "present/report/activity.hpp"
#include "present/report/best_case.hpp"
#include "present/report/headline.hpp"
#include "present/report/throughput.hpp"
#include "present/use/use.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLabelWidth = 21;
constexpr std::size_t kBarWidth = 26;
constexpr double kSmallestLine = 0.005;
constexpr std::size_t kMostFindings = 5;
constexpr std::size_t kMostRanks = 16;
constexpr std::size_t kKernelRows = 40;
constexpr std::size_t kKernelRowsUnasked = 10;

Tone tone_of(Line line) {
  if (line == Line::useful) return Tone::good;
  if (line == Line::unknown) return Tone::dim;
  return line < Line::useful ? Tone::bad : Tone::warn;
}

// Useful math, then the losses from the largest down; the slight ones share a line.
std::string render_ledger(const GpuReport& gpu, const Console& console) {
  const Ledger& ledger = *gpu.ledger;
  const auto total = static_cast<double>(std::max<Nanoseconds>(ledger.total(), 1));
  const auto row = [&](std::string_view label, Tone tone, Nanoseconds ns) {
    const double share = static_cast<double>(ns) / total;
    return fmt::format(
        "  {}{}{}{}\n", pad_right(label, kLabelWidth), console.paint(tone, pad_right(bar(share, kBarWidth), kBarWidth)),
        pad_left(format_percent(share), 5), pad_left(format_duration(gpu.per_step(static_cast<double>(ns))), 10));
  };
  std::array<Line, kLineCount> lines = kLines;
  std::stable_sort(lines.begin(), lines.end(), [&](Line a, Line b) {
    return std::pair(a == Line::useful, ledger[a]) > std::pair(b == Line::useful, ledger[b]);
  });
  std::string text;
  Nanoseconds rest = 0;
  for (const Line line : lines) {
    const bool shown =
        static_cast<double>(ledger[line]) >= kSmallestLine * total || (line == Line::useful && ledger[line] > 0);
    if (shown) text += row(label_of(line), tone_of(line), ledger[line]);
    if (!shown) rest += ledger[line];
  }
  if (rest > 0) text += row("the rest", Tone::dim, rest);
  const std::string notes = join(ledger_notes(gpu), " ");
  if (notes.empty()) return text;
  for (const std::string& line : wrap(notes, console.width - 2)) {
    text += "  " + console.paint(Tone::dim, line) + "\n";
  }
  return text;
}

std::string render_ranks(const Report& report, const Console& console) {
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    if (report.gpus[i].ledger) shown.push_back(i);
  }
  if (shown.size() < 2) return "";
  Table table({{"", Table::Align::left},
               {"time"},
               {"useful"},
               {"kernels"},
               {"in collectives"},
               {"exposed"},
               {"idle"},
               {"", Table::Align::left}});
  std::size_t hidden = 0;
  for (std::size_t place = 0; place < shown.size(); ++place) {
    const std::size_t i = shown[place];
    if (place >= kMostRanks && report.straggler != i) {
      ++hidden;
      continue;
    }
    const GpuReport& gpu = report.gpus[i];
    const Ledger& ledger = *gpu.ledger;
    const auto share = [&](std::optional<Nanoseconds> ns) {
      return format_percent(ns && ledger.total() > 0 ? std::optional(1.0 * *ns / ledger.total()) : std::nullopt);
    };
    const auto line = [&](Line which, Nanoseconds more = 0) {
      const bool unmeasured = !gpu.ledger->measures(which);
      return share(unmeasured ? std::nullopt : std::optional(ledger[which] + more));
    };
    Nanoseconds kernels = 0;
    for (const Line which : kLines) kernels += which >= Line::useful ? ledger[which] : 0;
    table.add({gpu_label(report, i), format_duration(gpu.per_step(static_cast<double>(ledger.total()))),
               line(Line::useful), share(kernels),
               share((gpu.timeline ? std::optional(gpu.timeline->collective_ns) : std::nullopt)),
               line(Line::communication), line(Line::host_stall, ledger[Line::launch_gaps]),
               report.straggler == i ? "straggler" : ""});
  }
  const std::string more = hidden > 0 ? fmt::format("  and {} more; --json has them all\n", hidden) : "";
  return "\n" + table.render(console) + more;
}

std::string render_finding(const Report& report, std::size_t place, const Console& console) {
  constexpr std::size_t kIndent = 5;
  constexpr std::size_t kSavingWidth = 15;
  const Finding& finding = report.findings[place];
  const std::size_t width = std::max<std::size_t>(console.width, 50) - kIndent - kSavingWidth;
  const std::string margin(kIndent, ' ');
  std::string text;
  for (const std::string& line : wrap(finding.summary, width)) {
    const std::string saving = console.paint(Tone::good, pad_left(saving_range(report, finding), kSavingWidth));
    text +=
        text.empty() ? fmt::format("  {}. {}{}\n", place + 1, pad_right(line, width), saving) : margin + line + "\n";
  }
  for (const std::string& line : wrap(fix_of(finding), width))
    text += margin + console.paint(Tone::accent, line) + "\n";
  std::string where(name_of(finding.cause));
  for (const std::string& part : {finding_label(report, finding), finding.where, source_of(finding)})
    where += part.empty() ? "" : " · " + part;
  if (finding.evidence == Evidence::inferred) where += " · inferred";
  for (const std::string& note : {where, finding.caveat}) {
    if (note.empty()) continue;
    for (const std::string& line : wrap(note, width + kSavingWidth))
      text += margin + console.paint(Tone::dim, line) + "\n";
  }
  return text;
}

std::string render_findings(const Report& report, const Console& console) {
  if (report.findings.empty()) {
    const std::string text = without_findings(report);
    return text.empty() ? "" : "\n" + paragraph(console, Tone::bold, text);
  }
  const std::string heading = saving_heading(report);
  std::string text = "\n" + console.paint(Tone::bold, "Fix first") +
                     console.paint(Tone::dim, pad_left(heading, std::max<std::size_t>(console.width, 50) - 9)) + "\n";
  std::vector<std::string> others;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const Finding& finding = report.findings[i];
    if (i < kMostFindings || finding.risk) {
      text += render_finding(report, i, console);
    } else {
      others.push_back(fmt::format("{} ({}{})", name_of(finding.cause), format_percent(finding.saving.share),
                                   finding.maybe_profiler ? ", possibly the profiler's doing" : ""));
    }
  }
  return others.empty() ? text : text + labelled(console, "Also:", join(others, ", "));
}

}  // namespace

std::string render_report(const Report& report, const Console& console, bool with_kernels) {
  std::string text;
  const GpuReport* gpu = report.gpus.empty() ? nullptr : &report.gpus[main_gpu(report)];
  if (gpu != nullptr && (gpu->ledger || !gpu->kernels.empty())) {
    const std::string label = report.gpus.size() > 1 ? gpu_label(report, main_gpu(report)) + " · " : "";
    text += paragraph(console, Tone::bold, label + verdict_of(*gpu));
    if (gpu->throughput) text += paragraph(console, Tone::plain, throughput_line(*gpu));
    if (gpu->ledger) text += "\n" + render_ledger(*gpu, console);
    text += render_ranks(report, console);
    text += render_activity(report, *gpu, console);
    text += render_best_case(*gpu, console);
    // A table of kernels is all that an input without a timeline has.
    if (with_kernels || !gpu->timeline) {
      text += "\n" + render_kernels(*gpu, console, with_kernels ? kKernelRows : kKernelRowsUnasked);
    }
  } else {
    text += paragraph(console, Tone::bold, log_verdict(report));
  }
  text += render_use(report, console) + render_cost(report, console) + render_errors(report, console);
  text += render_findings(report, console);
  if (!report.evidence.empty()) {
    text += "\n" + paragraph(console, Tone::dim, fmt::format("Evidence: {}. {}", report.evidence, report.learn_more));
  }
  return text;
}

}  // namespace gpuwhy
