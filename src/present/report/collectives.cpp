// A GPU's collectives, by kind and group.
#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

Cell group_cell(const CollectiveRow& row) {
  constexpr std::size_t kWidestName = 18;
  const std::string name = shorten(row.purpose.empty() ? row.group : row.purpose, kWidestName);
  if (!row.group_size) return name.empty() ? std::string(kUnknown) : name;
  return fmt::format("{}{}{}", format_count(*row.group_size, "rank"), row.size_assumed ? "?" : "",
                     name.empty() ? "" : " (" + name + ")");
}

Cell bus_cell(const CollectiveRow& row) {
  return {(row.bus_gbps && !row.all_seen() ? "≥" : "") + format_number(row.bus_gbps), row.bus_gbps};
}

Cell link_cell(const CollectiveRow& row) {
  if (!row.link) return std::string(kUnknown);
  if (!row.link->gbps) return std::string(label_of(row.link->kind));
  return {fmt::format("{} {}", label_of(row.link->kind), format_number(row.link->gbps)), row.link->gbps};
}

std::vector<std::string> collective_notes(std::span<const CollectiveRow> rows) {
  const auto any = [&](auto test) { return std::ranges::any_of(rows, test); };
  const auto unsplit = [](const CollectiveRow& row) {
    return row.wait_ns && 20 * (row.exposed_ns - *row.wait_ns - row.transfer_ns.value_or(0)) > row.exposed_ns;
  };
  std::vector<std::string> notes;
  if (any([](const CollectiveRow& row) { return row.size_assumed; })) {
    notes.emplace_back("? The input does not tell the group, so it is taken to be the whole job.");
  }
  if (any([](const CollectiveRow& row) { return (!row.all_seen() || !row.wait_ns) && row.group_size != 1; })) {
    notes.emplace_back("Waiting shows only against the other ranks; give all their files to tell it from transfer.");
  }
  if (any(unsplit)) notes.emplace_back("Calls that no other rank shows count as neither.");
  return notes;
}

}  // namespace

Section collectives_section(const View& view) {
  constexpr std::size_t kRowsPerPart = 2;
  const GpuReport& gpu = view.gpu;
  const std::size_t count = std::min(gpu.collectives.size(), kRowsPerPart * view.room.parts);
  if (count == 0) return {};
  const std::span<const CollectiveRow> rows = std::span(gpu.collectives).first(count);
  const auto per_step = [&](auto amount) {
    return amount ? std::optional(gpu.per_step(static_cast<double>(*amount))) : std::nullopt;
  };
  Table table{{{"collective", kLeft},
               {"group", kLeft},
               {"calls"},
               {"bytes"},
               {"hidden"},
               {"exposed"},
               {"waiting"},
               {"transfer"},
               {"bus GB/s"},
               {"link GB/s"}}};
  Nanoseconds time_ns = 0;
  for (const CollectiveRow& row : rows) {
    const auto all_ns = static_cast<double>(row.time_ns), exposed_ns = static_cast<double>(row.exposed_ns);
    const double calls = gpu.per_step(static_cast<double>(row.calls));
    table.add({std::string(name_of(row.kind)),
               group_cell(row),
               {fmt::format("{:.6g}", std::round(calls * 10) / 10), calls},
               {format_bytes(per_step(row.bytes)), per_step(row.bytes)},
               percent_cell(all_ns > 0 ? std::optional(static_cast<double>(row.hidden_ns) / all_ns) : std::nullopt),
               duration_cell(gpu.per_step(exposed_ns)),
               duration_cell(per_step(row.wait_ns)),
               duration_cell(per_step(row.transfer_ns)),
               bus_cell(row),
               link_cell(row)});
    time_ns += row.time_ns;
  }
  const bool slight = gpu.ledger && gpu.ledger->share_of(time_ns) < view.room.smallest_line;
  Section section{"Collectives",
                  {table},
                  slight ? Section::Standing::secondary : Section::Standing::announced,
                  gpu.steps() > 0 ? "per step" : ""};
  if (const auto notes = collective_notes(rows); !notes.empty()) section.blocks.emplace_back(Note{join(notes, " ")});
  note_left_out(section, gpu.collectives.size() - count);
  return section;
}

}  // namespace gpuwhy
