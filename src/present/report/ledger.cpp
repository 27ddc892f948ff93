// The ledger of one GPU, and those of all side by side.
#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

std::vector<std::string> ledger_notes(const GpuReport& gpu) {
  std::vector<std::string> notes;
  if (gpu.timeline && gpu.timeline->startup_ns) {
    notes.push_back(fmt::format("Left out: {} of start-up.", format_duration(gpu.timeline->startup_ns)));
  }
  if (gpu.timeline && gpu.timeline->overhead_ns > 0) {
    notes.push_back(fmt::format("Left out: {} a step of profiler overhead.",
                                format_duration(gpu.per_step(*gpu.timeline->overhead_ns))));
  }
  std::string lines;
  for (const Line line : gpu.ledger->unmeasured) lines.append(lines.empty() ? "" : ", ").append(label_of(line));
  if (!lines.empty()) notes.push_back("Not measured: " + lines + ".");
  return notes;
}

}  // namespace

// Useful math, then the losses from the largest down.
Section ledger_section(const View& view) {
  const GpuReport& gpu = view.gpu;
  if (!gpu.ledger) return {};
  const GpuLedger& ledger = *gpu.ledger;
  std::array lines = kLines;
  std::ranges::stable_sort(lines, [&](Line a, Line b) {
    return std::pair(a == Line::useful, ledger[a]) > std::pair(b == Line::useful, ledger[b]);
  });
  std::vector<LedgerBar> bars;
  const auto add = [&](std::optional<Line> line, Nanoseconds ns) {
    if (ns <= 0) return;
    bars.push_back({line, std::string(line ? label_of(*line) : "the rest"), ledger.share_of(ns).value_or(0),
                    format_duration(gpu.per_step(ns))});
  };
  Nanoseconds rest = 0;
  for (const Line line : lines) {
    const bool slight = line != Line::useful && ledger[line] < view.room.smallest_line * ledger.total();
    if (slight) rest += ledger[line];
    if (!slight) add(line, ledger[line]);
  }
  add(std::nullopt, rest);
  Section section{gpu.steps() > 0 ? "Where a step goes"
                  : gpu.timeline  ? "Where the time goes"
                                  : "Where the kernels' time goes",
                  {bars}};
  if (const auto notes = ledger_notes(gpu); !notes.empty()) section.blocks.emplace_back(Note{join(notes, " ")});
  return section;
}

Section ranks_section(const View& view) {
  const Report& report = view.report;
  Table table{{{"", kLeft}, {"time"}, {"useful"}, {"kernels"}, {"in collectives"}, {"exposed"}, {"idle"}, {"", kLeft}}};
  std::size_t count = 0;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    const GpuReport& gpu = report.gpus[i];
    if (!gpu.ledger || (++count > view.room.gpus && report.straggler != i)) continue;
    const GpuLedger& ledger = *gpu.ledger;
    const auto if_timed = [&](Nanoseconds ns) {
      return percent_cell(gpu.timeline ? ledger.share_of(ns) : std::nullopt);
    };
    Nanoseconds kernels = 0;
    for (const Line line : kLines) kernels += line >= Line::useful ? ledger[line] : 0;
    table.add(
        {report.gpus[i].label, duration_cell(gpu.per_step(ledger.total())), percent_cell(ledger.share(Line::useful)),
         percent_cell(ledger.share_of(kernels)), if_timed(gpu.timeline ? gpu.timeline->collective_ns : 0),
         percent_cell(ledger.share(Line::communication)),
         if_timed(ledger[Line::host_stall] + ledger[Line::launch_gaps]), report.straggler == i ? "straggler" : ""},
        i);
  }
  if (count < 2) return {};
  Section section{view.gpu.rank ? "Ranks" : "GPUs", {table}};
  note_left_out(section, count - table.rows.size());
  return section;
}

}  // namespace gpuwhy
