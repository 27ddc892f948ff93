#include "present/report/headline.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kNotableUnknown = 0.05;
constexpr double kHealthyShare = 0.5;  // of the time at one roof or the other

double share_of(const GpuReport& gpu, Line line) {
  return gpu.ledger->total() > 0 ? static_cast<double>((*gpu.ledger)[line]) / static_cast<double>(gpu.ledger->total())
                                 : 0;
}

bool knows_math(const GpuReport& gpu) { return gpu.ledger->math != Certainty::unknown; }

// A generic name, or --gpu, leaves the reader unsure which peaks apply.
std::string name_text(const GpuReport& gpu) {
  if (gpu.name.empty()) return "Unnamed GPU";
  const DeviceSpec* spec = gpu.peaks.spec;
  const bool plain = spec == nullptr || spec->name == gpu.name || identify_device({.name = gpu.name}) == spec;
  return plain ? gpu.name : fmt::format("{} (judged as {})", gpu.name, spec->name);
}

std::string extent_text(const GpuReport& gpu) {
  if (gpu.timeline) {
    const std::string length = format_duration(gpu.per_step(static_cast<double>(gpu.timeline->window_ns)));
    return gpu.steps() == 0 ? length : format_count(gpu.steps(), "step") + " of " + length;
  }
  std::int64_t calls = 0;
  for (const KernelRow& row : gpu.kernels) calls += row.calls;
  const std::string kernels = format_count(calls, "kernel call");
  return gpu.ledger ? kernels + " taking " + format_duration(gpu.ledger->total()) : kernels;
}

std::string math_text(const GpuReport& gpu) {
  if (!knows_math(gpu)) return "useful math is unknown";
  const double peak = *gpu.peaks.reference_tflops();
  const double tflops = gpu.work.flops.value_or(0) / std::max(static_cast<double>(gpu.ledger->total()), 1.0) / 1e3;
  const double useful = share_of(gpu, Line::useful);
  const std::string rate = tflops < 0.01 ? "<0.01" : format_number(tflops);
  // Math on a pipe faster than the reference counts against its own peak, and then no one peak fits the rate.
  const bool one_peak = tflops / peak - useful < 0.01;
  return fmt::format("useful math is {}{} of peak ({})", gpu.ledger->math == Certainty::at_least ? "at least " : "",
                     format_percent(useful),
                     one_peak ? fmt::format("{} of {} TFLOP/s", rate, format_number(peak)) : rate + " TFLOP/s");
}

}  // namespace

std::size_t main_gpu(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (report.gpus[finding.gpu].ledger) return finding.gpu;
  }
  const auto busy = [](const GpuReport& gpu) {
    return gpu.timeline ? gpu.timeline->window_busy_ns : gpu.ledger ? gpu.ledger->total() : -1;
  };
  return std::max_element(report.gpus.begin(), report.gpus.end(),
                          [&](const GpuReport& a, const GpuReport& b) { return busy(a) < busy(b); }) -
         report.gpus.begin();
}

std::string verdict_of(const GpuReport& gpu) {
  std::string text = name_text(gpu) + " · " + extent_text(gpu);
  if (!gpu.ledger) return text;
  if (!gpu.busy_share()) return text + " · " + math_text(gpu);
  const double busy = static_cast<double>(gpu.timeline->window_busy_ns) / static_cast<double>(gpu.timeline->window_ns);
  const bool contrast = busy > kHealthyShare && knows_math(gpu) && share_of(gpu, Line::useful) < busy / 2;
  return fmt::format("{} · busy {} of the time, {} {}", text, format_percent(busy), contrast ? "but" : "and",
                     math_text(gpu));
}

std::string without_findings(const Report& report) {
  if (report.gpus.empty() || !report.gpus[main_gpu(report)].ledger) return "";
  const GpuReport& gpu = report.gpus[main_gpu(report)];
  const double at_roof = share_of(gpu, Line::useful) + share_of(gpu, Line::memory_bound);
  const bool well_known = share_of(gpu, Line::unknown) <= 2 * kNotableUnknown;
  if (at_roof >= kHealthyShare && well_known) return "This job is healthy: no known fix would save 3% of its time.";
  if (at_roof >= kHealthyShare || gpu.ledger->largest() == Line::unknown) {
    return "No fix was found, but too little is known of these kernels to call the job healthy.";
  }
  if (gpu.ledger->largest() == Line::host_stall) {
    return "Most of the time is pauses that no fix is ranked for; see the warning. If they are warm-up, record later "
           "steps.";
  }
  Ledger losses = *gpu.ledger;
  losses[Line::useful] = 0;
  return fmt::format(
      "No known fix would save 3% of the time. The largest loss is {}, at {}; --kernels shows each kernel.",
      label_of(losses.largest()), format_percent(share_of(gpu, losses.largest())));
}

std::string saving_range(const Report& report, const Finding& finding) {
  if (finding.risk) return "";
  const GpuReport& gpu = report.gpus[finding.gpu];
  if (!gpu.timeline) {
    const long low = std::lround(finding.saving.low * 100);
    const long high = std::lround(finding.saving.high * 100);
    return low == high ? fmt::format("{}%", low) : fmt::format("{}-{}%", low, high);
  }
  const double length = gpu.per_step(static_cast<double>(gpu.timeline->window_ns));
  return format_duration_range(finding.saving.low * length, finding.saving.high * length);
}

std::string finding_label(const Report& report, const Finding& finding) {
  const auto elsewhere = [&](const Finding& other) {
    return other.gpu != finding.gpu && report.gpus[other.gpu].ledger;
  };
  const bool needed = std::any_of(report.findings.begin(), report.findings.end(), elsewhere);
  return needed && report.gpus[finding.gpu].ledger ? gpu_label(report, finding.gpu) : "";
}

std::string saving_heading(const Report& report) {
  const bool steps = !report.gpus.empty() && report.gpus[main_gpu(report)].steps() > 0;
  return steps ? "estimated saving per step" : "estimated saving";
}

std::vector<std::string> ledger_notes(const GpuReport& gpu) {
  std::vector<std::string> notes;
  if (!gpu.ledger) return notes;
  if (gpu.timeline && gpu.timeline->startup_ns)
    notes.push_back(fmt::format("Left out: {} of start-up.", format_duration(gpu.timeline->startup_ns)));
  if (gpu.timeline && gpu.timeline->overhead_ns > 0) {
    notes.push_back(fmt::format("Left out: {} a step of profiler overhead.",
                                format_duration(gpu.per_step(static_cast<double>(*gpu.timeline->overhead_ns)))));
  }
  std::vector<std::string> lines;
  for (const Line line : gpu.ledger->unmeasured) lines.emplace_back(label_of(line));
  if (!lines.empty()) notes.push_back("Not measured: " + join(lines, ", ") + ".");
  return notes;
}

}  // namespace gpuwhy
