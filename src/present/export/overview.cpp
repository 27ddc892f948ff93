#include "present/export/overview.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/format.hpp"
#include "present/report/headline.hpp"
#include "present/use/use.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostErrors = 100;

std::string capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

// The terminal's first line names the subject in its first two parts.
Headline split_line(const std::string& line) {
  constexpr std::string_view kSeparator = " · ";
  const std::size_t first = line.find(kSeparator);
  const std::size_t second = first == std::string::npos ? first : line.find(kSeparator, first + 1);
  if (second == std::string::npos) return {"", line};
  return {line.substr(0, second), capitalized(line.substr(second + kSeparator.size()))};
}

std::string of_limit(std::optional<double> limit, std::string_view unit) {
  return limit ? fmt::format("of {} {}", format_number(limit), unit) : std::string(unit);
}

std::string estimated_unless_measured(Evidence evidence) { return evidence == Evidence::measured ? "" : "estimated"; }

void add_work_figures(const GpuReport& gpu, std::vector<Figure>& figures) {
  const auto total = static_cast<double>(gpu.ledger->total());
  const char* span = gpu.steps() > 0 ? "Step" : gpu.timeline ? "Window" : "Kernel time";
  figures.push_back({span, format_duration(gpu.per_step(total))});
  figures.push_back({"GPU-Util", format_percent(gpu.busy_share())});
  figures.push_back(
      {"SM activity", format_percent(gpu.work.sm_active), estimated_unless_measured(gpu.work.sm_active_evidence)});
  if (gpu.throughput && gpu.throughput->mfu) {
    figures.push_back({"MFU", fmt::format("{:.1f}%", *gpu.throughput->mfu * 100), gpu.throughput->convention});
  }
  if (gpu.throughput) figures.push_back({"Tokens/s", format_count(std::llround(gpu.throughput->tokens_per_second))});
  double calls = 0;
  for (const KernelRow& row : gpu.kernels) calls += gpu.per_step(row.calls);
  figures.push_back({"Kernel calls", format_count(std::llround(calls)), gpu.steps() == 0 ? "" : "per step"});
}

void add_load_figures(const GpuUse& use, std::vector<Figure>& figures) {
  figures.push_back({"GPU-Util", format_percent(use.utilization)});
  figures.push_back(
      {"Saturation", format_percent(use.saturation.value), estimated_unless_measured(use.saturation.evidence)});
  figures.push_back({"SM activity", format_percent(use.mean[Metric::sm_active])});
  figures.push_back({"Tensor activity", format_percent(use.mean[Metric::tensor_active])});
  figures.push_back({"Temperature", format_number(use.mean[Metric::temperature_c]), "°C"});
}

}  // namespace

Headline headline_of(const Report& report, std::size_t gpu) {
  if (gpu >= report.gpus.size() || (!report.gpus[gpu].ledger && report.gpus[gpu].kernels.empty())) {
    return split_line(log_verdict(report));
  }
  Headline headline = split_line(verdict_of(report.gpus[gpu]));
  if (report.gpus.size() > 1) {
    headline.subject = gpu_label(report, gpu) + (headline.subject.empty() ? "" : " · ") + headline.subject;
  }
  return headline;
}

std::vector<Figure> figures_of(const GpuReport& gpu) {
  std::vector<Figure> figures;
  if (gpu.ledger) add_work_figures(gpu, figures);
  if (gpu.use && !gpu.timeline) add_load_figures(*gpu.use, figures);
  if (gpu.use) {
    figures.push_back(
        {"Mean power", format_number(gpu.use->mean[Metric::power_watts]), of_limit(gpu.use->limits.power_watts, "W")});
    figures.push_back({"Peak memory", format_percent(gpu.use->peak_memory_share)});
  }
  std::erase_if(figures, [](const Figure& figure) { return figure.value == kUnknown; });
  return figures;
}

std::optional<double> line_share(const GpuReport& gpu, Line line) {
  if (!gpu.ledger || !gpu.ledger->measures(line)) return std::nullopt;
  return window_share(gpu, (*gpu.ledger)[line]);
}

std::optional<double> window_share(const GpuReport& gpu, std::optional<Nanoseconds> time) {
  if (!time || !gpu.ledger || gpu.ledger->total() <= 0) return std::nullopt;
  return 1.0 * *time / gpu.ledger->total();
}

std::vector<std::string> remarks_on(const Report& report) {
  std::vector<std::string> remarks;
  if (report.cost) remarks.push_back(fmt::format("Cost: {}.", cost_text(*report.cost)));
  const auto held =
      std::count_if(report.hosts.begin(), report.hosts.end(), [](const HostUse& host) { return host.cpu_bound; });
  if (held > 0) remarks.push_back(fmt::format("Busy CPUs hold the GPUs back on {}.", format_count(held, "host")));
  return remarks;
}

TextTable errors_table(const Report& report) {
  TextTable table{.columns = {{"Xid", kLeft},
                              {"GPU", kLeft},
                              {"Class", kLeft},
                              {"Incidents"},
                              {"Latest", kLeft},
                              {"Meaning, and what to do", kLeft}}};
  for (const XidError& error : report.errors) {
    if (table.rows.size() == kMostErrors) {
      table.rows.push_back(
          {"", "", "", "", "", fmt::format("{} more, which --json lists", report.errors.size() - kMostErrors)});
      break;
    }
    table.rows.push_back({std::to_string(error.code), error.host + (error.host.empty() ? "" : " ") + error.gpu,
                          std::string(name_of(error.info.xid_class)), format_count(std::ssize(error.incidents)),
                          error.incidents.empty() ? "" : format_time(error.incidents.back()),
                          fmt::format("{}. {}", capitalized(std::string(error.info.meaning)), error.info.action)});
  }
  return table;
}

TextTable mig_table(const GpuReport& gpu) {
  TextTable table{
      .columns = {{"Instance", kLeft}, {"Profile", kLeft}, {"Workload", kLeft}, {"Busy"}, {"Saturation"}, {"Memory"}}};
  if (!gpu.use) return table;
  for (const MigUse& instance : gpu.use->mig_instances) {
    table.rows.push_back({instance.id, instance.profile, instance.workload, format_percent(instance.load.utilization),
                          format_percent(instance.load.saturation), format_percent(instance.load.memory_share)});
  }
  return table;
}

}  // namespace gpuwhy
