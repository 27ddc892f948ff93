#include "present/report/report_document.hpp"

#include <algorithm>

#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

constexpr SectionRow kSections[] = {
    {"health", sick_section},
    {"throughput", throughput_section, true},
    {"figures", figures_section, true},
    {"ledger", ledger_section, true},
    {"phases", phases_section, true},
    {"where", where_section, true},
    {"ranks", ranks_section},
    {"collectives", collectives_section, true},
    {"activity", activity_section, true},
    {"layer", layer_section, true},
    {"kernels", kernels_section, true},
    {"load", load_section},
    {"telemetry", telemetry_section},
    {"cost", cost_section},
    {"errors", errors_section},
    {"plan", plan_section},
    {"findings", findings_section},
    {"evidence", evidence_section},
};

Document lay_out(const Report& report, std::size_t gpu, const Room& room, bool whole) {
  static const GpuReport kNoGpu;
  const View view{report, gpu, report.gpus.empty() ? kNoGpu : report.gpus[gpu], room};
  Document document{headline_of(view), {}, whole ? report.warnings : Warnings{}};
  for (const SectionRow& row : kSections) {
    Section section = whole || row.of_one_gpu ? row.make(view) : Section{};
    section.id = row.id;
    if (!section.blocks.empty()) document.sections.push_back(std::move(section));
  }
  // A terminal's reader starts at the end, and any other at the top.
  const auto plan = std::ranges::find(document.sections, "plan", &Section::id);
  if (!room.one_screen && plan != document.sections.end()) {
    const auto top = std::ranges::find_if(document.sections, [](const Section& each) { return each.id != "health"; });
    std::rotate(top, plan, plan + 1);
  }
  return document;
}

}  // namespace

Room room_on_terminal(std::size_t width, bool kernels_asked) {
  return {.gpus = 16,
          .errors = 12,
          .kernels = kernels_asked ? 40U : 10U,
          .parts = 3,
          .groups = 40,
          .smallest_line = 0.005,
          .width = width,
          .kernels_asked = kernels_asked,
          .one_screen = true};
}

Document report_document(const Report& report, const Room& room) {
  return lay_out(report, report.main_gpu, room, true);
}

Document gpu_document(const Report& report, std::size_t gpu, const Room& room) {
  return lay_out(report, gpu, room, false);
}

std::span<const SectionRow> report_sections() { return kSections; }

}  // namespace gpuwhy
