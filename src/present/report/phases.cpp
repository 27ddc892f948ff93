// Prefill and decode, by batch size.
#include <algorithm>

#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

constexpr double kAllCounted = 0.9;

// In their order, as many as there is room for. Each phase keeps its longest row, and then the longest others follow.
std::vector<const PhaseRow*> rows_to_show(const std::vector<PhaseRow>& all, std::size_t most) {
  std::vector<const PhaseRow*> rows;
  rows.reserve(all.size());
  for (const PhaseRow& row : all) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::ranges::greater(), &PhaseRow::window_ns);
  auto front = rows.begin();
  for (const Phase phase : {Phase::prefill, Phase::decode, Phase::mixed}) {
    const auto longest = std::find_if(front, rows.end(), [&](const PhaseRow* row) { return row->phase == phase; });
    if (longest != rows.end()) std::rotate(front++, longest, longest + 1);
  }
  rows.resize(std::min(rows.size(), most));
  std::ranges::sort(rows);
  return rows;
}

std::vector<Cell> phase_cells(const PhaseRow& row, const GpuLedger& whole) {
  const auto steps = static_cast<double>(row.steps);
  const auto share = [&](Nanoseconds ns) { return percent_cell(ratio_of(static_cast<double>(ns), row.window_ns())); };
  const auto line = [&](Line of) { return whole.measures(of) && row.bytes ? share(row.ledger[of]) : Cell("-"); };
  const auto at_least = [&](Cell cell, bool whole_amount) {
    if (cell.value && !whole_amount && row.counted < kAllCounted) cell.text.insert(0, "≥");
    return cell;
  };
  const std::optional<double> bytes = ratio_of(row.measured_bytes ? row.measured_bytes : row.bytes, steps);
  Cell roof = at_least(percent_cell(row.roof_share()), row.measured_bytes && row.memory_binds);
  if (row.roof_ns) roof.text += row.memory_binds ? " of memory" : " of math";
  const std::optional<double> rate = row.tokens_per_second();
  return {std::string(name_of(row.phase)),
          {format_count(row.batch), row.batch},
          {format_count(row.steps), steps},
          duration_cell(row.window_ns() / steps),
          rate >= 1000 && rate < 1e15 ? Cell(format_count(std::llround(*rate)), rate) : number_cell(rate),
          at_least({format_bytes(bytes), bytes}, row.measured_bytes.has_value()),
          roof,
          share(row.ledger[Line::host_stall] + row.ledger[Line::launch_gaps]),
          line(Line::useful),
          line(Line::memory_bound),
          line(Line::inefficient),
          share(row.ledger[Line::unknown])};
}

}  // namespace

Section phases_section(const View& view) {
  const std::vector<PhaseRow>& phases = view.gpu.phases;
  if (phases.empty() || !view.gpu.ledger) return {};
  constexpr std::size_t kOnScreen = 5, kElsewhere = 64;
  constexpr Table::Align kRight = Table::Align::right;
  Table table{{{"phase", kLeft},
               {"batch"},
               {"steps"},
               {"per step"},
               {"tokens/s"},
               {"bytes a step"},
               {"roof"},
               {"idle"},
               {"useful", kRight, true},
               {"memory-bound", kRight, true},
               {"inefficient", kRight, true},
               {"unknown", kRight, true}}};
  const std::vector<const PhaseRow*> rows = rows_to_show(phases, view.room.one_screen ? kOnScreen : kElsewhere);
  for (const PhaseRow* row : rows) table.add(phase_cells(*row, *view.gpu.ledger));
  Section section{"Phases", {table}};
  note_left_out(section, phases.size() - rows.size());
  const auto measured =
      std::ranges::count_if(rows, [](const PhaseRow* row) { return row->measured_bytes.has_value(); });
  if (measured > 0) {
    section.blocks.emplace_back(Note{measured == std::ssize(rows)
                                         ? "Bytes are measured."
                                         : "Bytes are measured where counters sampled the steps, and else counted."});
  }
  return section;
}

}  // namespace gpuwhy
