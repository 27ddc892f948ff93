// The sections of a report. Each is a function from a view of the report to a Section, which has no blocks where there
// is nothing to show. report_document.cpp lists them in order, and so each appears in every form.
#pragma once

#include <optional>

#include "analysis/report.hpp"
#include "base/format.hpp"
#include "present/report/report_document.hpp"

namespace gpuwhy {

struct View {
  const Report& report;
  std::size_t index;     // of the GPU in front
  const GpuReport& gpu;  // that one; an empty one if the report has none
  const Room& room;
};

Headline headline_of(const View& view);
Section sick_section(const View& view);
Section figures_section(const View& view);
Section throughput_section(const View& view);
Section ledger_section(const View& view);
Section phases_section(const View& view);
Section where_section(const View& view);
Section ranks_section(const View& view);
Section collectives_section(const View& view);
Section activity_section(const View& view);
Section layer_section(const View& view);
Section kernels_section(const View& view);
Section load_section(const View& view);
Section telemetry_section(const View& view);
Section cost_section(const View& view);
Section errors_section(const View& view);
Section plan_section(const View& view);
Section findings_section(const View& view);
Section evidence_section(const View& view);

// "60-75 ms" of `length_ns` for a share of the window. Any other saving is in percent, since it shortens no step.
std::string saving_range(const Saving& saving, double length_ns);
std::string label_among_several(const Report& report, std::size_t gpu);
RankedItem finding_item(const Finding& finding, const Report& report);

inline Cell percent_cell(std::optional<double> share) { return {format_percent(share), share}; }
inline Cell number_cell(std::optional<double> number) { return {format_number(number), number}; }
inline Cell duration_cell(std::optional<double> ns) { return {format_duration(ns), ns}; }

inline void note_left_out(Section& section, std::size_t count) {
  if (count > 0) section.blocks.emplace_back(Note{fmt::format("and {} more; --json has them all", count)});
}

}  // namespace gpuwhy
