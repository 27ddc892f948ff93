
#include <algorithm>

#include "present/html/page.hpp"
#include "present/html/page_heat_map.hpp"
#include "present/html/page_kernels.hpp"
#include "present/html/page_stacks.hpp"
#include "present/html/page_timeline.hpp"
#include "present/html/phase_cards.hpp"
#include "present/html/telemetry_cards.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view report_js();
}

namespace {

// The GPUs share these, which keeps the page under 5 MB however long the run was.
constexpr std::size_t kKernelRows = 2500;
constexpr std::size_t kStackNodes = 4000;
constexpr std::size_t kSlices = 150'000;
constexpr std::size_t kValuesPerTrack = 30'000;
constexpr std::size_t kPointsPerChartLine = 4000;
constexpr std::size_t kMostPointsOfOneGpu = 400;
constexpr std::size_t kRowsWithoutDetails = 3;  // in the tables of a GPU that is not drawn

struct Budget {
  TimelineBudget timeline;
  std::size_t chart_points = 0;
  std::size_t stack_nodes = 0;
};

Budget budget_for(const Report& report, std::size_t gpu) {
  if (!report.is_detailed(gpu)) return {};
  // The GPU in front gets half of everything.
  const std::size_t others = std::min(report.gpus.size(), Report::kMostDetailed) - 1;
  const std::size_t parts = others == 0 ? 1 : gpu == report.main_gpu ? 2 : 2 * others;
  return {{kKernelRows / parts, kSlices / parts, kValuesPerTrack / parts},
          std::min(kPointsPerChartLine / parts, kMostPointsOfOneGpu),
          kStackNodes / parts};
}

// The reference peak, and those of the other pipes that a kernel used.
void write_roofs(JsonWriter& json, const GpuReport& gpu) {
  json.field("peak_gbps", gpu.peaks.memory_gbps);
  json.field("peak_gbps_derived", gpu.peaks.gbps_derived);
  json.array("roofs", [&] {
    for (int i = 0; i < kPrecisionCount; ++i) {
      const auto precision = static_cast<Precision>(i);
      const bool reference = precision == gpu.peaks.reference;
      const auto uses_it = [&](const KernelRow& row) { return row.precision == precision && row.flops > 0; };
      if (!gpu.peaks.of(precision)) continue;
      if (!reference && std::ranges::none_of(gpu.kernels, uses_it)) continue;
      json.object([&] {
        json.field("name", precision == Precision::fp16 ? "16-bit tensor" : name_of(precision));
        json.field("tflops", gpu.peaks.of(precision));
        json.field("reference", reference);
        json.field("derived", reference ? gpu.peaks.tflops_derived : gpu.peaks.spec == nullptr);
      });
    }
  });
}

void write_gpu(JsonWriter& json, const Report& report, std::size_t index, PageKernels& kernels) {
  const GpuReport& gpu = report.gpus[index];
  const Budget budget = budget_for(report, index);
  json.field("label", report.gpus[index].label);
  json.field("steps", gpu.steps());
  Room room = kRoomOnPage;
  if (budget.stack_nodes == 0) room.parts = room.groups = kRowsWithoutDetails;
  if (gpu.has_work()) write_document(json, gpu_document(report, index, room));
  if (gpu.ledger) json.field("ledger", std::vector(gpu.ledger->ns.begin(), gpu.ledger->ns.end()));
  write_roofs(json, gpu);
  kernels.write_rows(json, gpu, budget.timeline.kernels);
  if (gpu.timeline && !gpu.timeline->slices.empty() && budget.timeline.slices > 0) {
    json.object("timeline", [&] { write_timeline(json, gpu, budget.timeline); });
  }
  if (!gpu.where.stacks.empty() && budget.stack_nodes > 0) write_stacks(json, gpu.where.stacks, budget.stack_nodes);
  if (!gpu.phases.empty() && budget.chart_points > 0)
    json.object("phases", [&] { write_cards(json, phase_cards(gpu.phases)); });
  const bool charts = gpu.use && budget.chart_points > 0;
  write_cards(json, charts ? telemetry_cards(gpu.readings, *gpu.use, budget.chart_points) : std::vector<ChartCard>());
}

// What a click on a finding or on an entry of the plan highlights.
void write_highlight(JsonWriter& json, const GpuReport& gpu, const std::vector<std::size_t>& rows, const Ledger& lost,
                     const PageKernels& kernels) {
  json.array("kernels", [&] {
    for (const std::size_t row : rows) {
      if (const std::optional<std::size_t> number = kernels.number_of(gpu.kernels[row].name)) json.value(*number);
    }
  });
  // Time in which no compute kernel ran can only be pointed at by its line.
  json.array("lines", [&] {
    for (const Line line : kLines) {
      if (line < Line::useful && lost[line] > 0) json.value(static_cast<int>(line));
    }
  });
}

void write_highlights(JsonWriter& json, const Report& report, const PageKernels& kernels) {
  json.objects("findings", report.findings, [&](JsonWriter& json, const Finding& finding) {
    write_highlight(json, report.gpus[finding.gpu], finding.kernels, finding.claimed, kernels);
  });
  json.objects("plan", report.plan.entries, [&](JsonWriter& json, const PlanEntry& entry) {
    Ledger lost;
    for (const std::size_t cause : entry.causes) lost += report.findings[cause].claimed;
    write_highlight(json, report.gpus[entry.gpu], entry.kernels, lost, kernels);
  });
}

// Past the room for GPUs, those that have only a log are left out. The others are referred to by position.
std::size_t listed_gpus(const Report& report) {
  std::size_t count = report.gpus.size();
  while (count > kRoomOnPage.gpus && !report.gpus[count - 1].has_work() && report.main_gpu != count - 1) --count;
  return count;
}

}  // namespace

std::string report_page(const Report& report) {
  Document document = report_document(report, kRoomOnPage);
  const std::size_t listed = listed_gpus(report);
  document.warnings.add_count(WarningId::limit_reached, "the page's menu leaves out {}, which --json has",
                              static_cast<std::int64_t>(report.gpus.size() - listed), "GPU");
  PageKernels kernels;
  JsonWriter json(JsonWriter::Layout::compact);
  json.object([&] {
    write_document(json, document);
    json.objects("order", report_sections(), [&](JsonWriter& json, const SectionRow& row) {
      json.field("id", row.id);
      json.field("of_one_gpu", row.of_one_gpu);
    });
    write_line_labels(json);
    json.field("first_gpu", report.main_gpu);
    json.array("gpus", [&] {
      for (std::size_t i = 0; i < listed; ++i) json.object([&] { write_gpu(json, report, i, kernels); });
    });
    write_heat_map(json, report);
    kernels.write_names(json);
    json.object("highlights", [&] { write_highlights(json, report, kernels); });
  });
  const auto& [subject, verdict] = document.headline;
  return render_page(subject.empty() ? verdict : subject, json.text(), embedded::report_js());
}

}  // namespace gpuwhy
