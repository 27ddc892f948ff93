#include "present/html/report_page.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/export/overview.hpp"
#include "present/html/page.hpp"
#include "present/html/page_kernels.hpp"
#include "present/html/page_timeline.hpp"
#include "present/html/telemetry_cards.hpp"
#include "present/report/headline.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view report_js();
}

namespace {

// The GPUs share these, which keeps the page under 5 MB however long the run was.
constexpr std::size_t kKernelRows = 2500;
constexpr std::size_t kSlices = 150'000;
constexpr std::size_t kValuesPerTrack = 30'000;
constexpr std::size_t kPointsPerChartLine = 4000;
constexpr std::size_t kMostPointsOfOneGpu = 400;
// Beyond this many, only the GPUs that a finding is about get a timeline, kernels and charts.
constexpr std::size_t kMostDetailedGpus = 128;

struct Budget {
  TimelineBudget timeline;
  std::size_t chart_points = 0;
};

Budget budget_for(const Report& report, std::size_t gpu) {
  const auto same_gpu = [&](const Finding& finding) { return finding.gpu == gpu; };
  const bool named = report.straggler == gpu || std::any_of(report.findings.begin(), report.findings.end(), same_gpu);
  if (gpu >= kMostDetailedGpus && !named && gpu != main_gpu(report)) return {};
  // The GPU in front gets half of everything.
  const std::size_t others = std::min(report.gpus.size(), kMostDetailedGpus) - 1;
  const std::size_t parts = others == 0 ? 1 : gpu == main_gpu(report) ? 2 : 2 * others;
  return {{kKernelRows / parts, kSlices / parts, kValuesPerTrack / parts},
          std::min(kPointsPerChartLine / parts, kMostPointsOfOneGpu)};
}

void add_table_card(std::string title, const TextTable& table, std::vector<ChartCard>& cards) {
  if (table.rows.empty()) return;
  cards.push_back({.title = std::move(title), .table = table.rows, .wide = true});
  cards.back().table.insert(cards.back().table.begin(), table.titles());
}

void write_headline(JsonWriter& json, const Headline& headline) {
  json.field("subject", headline.subject);
  json.field("verdict", headline.verdict);
}

// The reference peak, and those of the other pipes that a kernel used.
void write_roofs(JsonWriter& json, const GpuReport& gpu) {
  json.field("peak_gbps", gpu.peaks.memory_gbps);
  json.array("roofs", [&] {
    for (int i = 0; i < kPrecisionCount; ++i) {
      const auto precision = static_cast<Precision>(i);
      const bool reference = precision == gpu.peaks.reference;
      const auto uses_it = [&](const KernelRow& row) { return row.precision == precision && row.flops > 0; };
      if (!gpu.peaks.of(precision)) continue;
      if (!reference && std::none_of(gpu.kernels.begin(), gpu.kernels.end(), uses_it)) continue;
      json.object([&] {
        json.field("name", precision == Precision::fp16 ? "16-bit tensor" : name_of(precision));
        json.field("tflops", gpu.peaks.of(precision));
        json.field("reference", reference);
      });
    }
  });
}

// The row of this GPU in the table of all.
void write_standing(JsonWriter& json, const Report& report, std::size_t index) {
  const GpuReport& gpu = report.gpus[index];
  json.field("label", gpu_label(report, index));
  json.field("name", gpu.name);
  json.field("rank", gpu.rank);
  json.field("straggler", report.straggler == index);
  json.field("steps", gpu.steps());
  json.field("busy", gpu.timeline || !gpu.use ? gpu.busy_share() : gpu.use->utilization);
  json.field("useful", line_share(gpu, Line::useful));
  if ((gpu.timeline ? std::optional(gpu.timeline->collective_ns) : std::nullopt) > 0)
    json.field("collectives",
               window_share(gpu, (gpu.timeline ? std::optional(gpu.timeline->collective_ns) : std::nullopt)));
  if (gpu.ledger) json.field("ledger", std::vector(gpu.ledger->ns.begin(), gpu.ledger->ns.end()));
  if (!gpu.use) return;
  json.field("saturation", gpu.use->saturation.value);
  json.field("power_watts", gpu.use->mean[Metric::power_watts]);
  json.field("workload", gpu.use->workload);
  json.field("state", name_of(gpu.use->state));
}

void write_gpu(JsonWriter& json, const Report& report, std::size_t index, PageKernels& kernels) {
  const GpuReport& gpu = report.gpus[index];
  const Budget budget = budget_for(report, index);
  write_standing(json, report, index);
  if (gpu.ledger || !gpu.kernels.empty()) write_headline(json, headline_of(report, index));
  json.array("figures", [&] {
    for (const Figure& figure : figures_of(gpu)) json.value(std::vector{figure.label, figure.value, figure.unit});
  });
  json.field("has_window", gpu.timeline.has_value());
  json.field("notes", join(ledger_notes(gpu), " "));
  write_roofs(json, gpu);
  kernels.write_rows(json, gpu, budget.timeline.kernels);
  if (gpu.timeline && !gpu.timeline->slices.empty() && budget.timeline.slices > 0) {
    json.object("timeline", [&] { write_timeline(json, gpu, budget.timeline); });
  }
  std::vector<ChartCard> cards;
  if (gpu.use && budget.chart_points > 0) cards = telemetry_cards(gpu.readings, *gpu.use, budget.chart_points);
  add_table_card("MIG instances", mig_table(gpu), cards);
  write_cards(json, cards);
}

void write_finding(JsonWriter& json, const Report& report, const Finding& finding, const PageKernels& kernels) {
  const GpuReport& gpu = report.gpus[finding.gpu];
  json.field("id", name_of(finding.cause));
  json.field("summary", finding.summary);
  json.field("fix", fix_of(finding));
  json.field("where", finding.where);
  json.field("source", source_of(finding));
  json.field("caveat", finding.caveat);
  json.field("evidence", name_of(finding.evidence));
  json.field("risk", finding.risk);
  json.field("saving", finding.saving.share);
  json.field("saving_text", saving_range(report, finding));
  json.field("gpu", finding.gpu);
  json.array("kernels", [&] {
    for (const std::size_t row : finding.kernels) {
      if (const std::optional<std::size_t> number = kernels.number_of(gpu.kernels[row].name)) json.value(*number);
    }
  });
  // Time in which no compute kernel ran can only be pointed at by its line.
  json.array("lines", [&] {
    for (const Line line : kLines) {
      if (line < Line::useful && finding.claimed[line] > 0) json.value(static_cast<int>(line));
    }
  });
}

}  // namespace

std::string report_page(const Report& report) {
  const std::size_t first = report.gpus.empty() ? 0 : main_gpu(report);
  const Headline headline = headline_of(report, first);
  PageKernels kernels;
  JsonWriter json(JsonWriter::Layout::compact);
  json.object([&] {
    write_headline(json, headline);
    json.field("remarks", remarks_on(report));
    write_line_labels(json);
    json.field("first_gpu", first);
    json.array("gpus", [&] {
      for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        json.object([&] { write_gpu(json, report, i, kernels); });
      }
    });
    kernels.write_names(json);
    json.array("findings", [&] {
      for (const Finding& finding : report.findings)
        json.object([&] { write_finding(json, report, finding, kernels); });
    });
    json.field("saving_heading", saving_heading(report));
    json.field("no_findings", without_findings(report));
    std::vector<ChartCard> cards;
    add_table_card("Errors", errors_table(report), cards);
    write_cards(json, cards);
    json.field("warnings", report.warnings.texts());
    json.field("evidence", report.evidence);
    json.field("learn_more", report.learn_more);
  });
  return render_page(headline.subject.empty() ? headline.verdict : headline.subject, json.text(),
                     embedded::report_js());
}

}  // namespace gpuwhy
