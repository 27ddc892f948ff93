// Which parts of the program the time belongs to.
#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "present/place.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

constexpr double kSmallestNamed = 0.01;
constexpr std::size_t kLongestName = 48;

// "forward 38% · backward 55% · optimizer 5%"
std::string passes_text(const Spent& all) {
  std::vector<std::string> parts;
  if (all.in(Pass::backward) <= 0) return "";
  for (const Pass pass : {Pass::forward, Pass::backward, Pass::optimizer}) {
    if (all.in(pass) > 0)
      parts.push_back(fmt::format("{} {}", name_of(pass), format_percent(all.in(pass) / all.time_ns)));
  }
  return join(parts, " · ");
}

std::string categories_text(const Where& where, std::size_t most) {
  std::vector<std::string> parts;
  for (const Group& category : where.categories) {
    const double share = category.spent.time_ns / where.all.time_ns;
    if (parts.size() < most && share >= kSmallestNamed) parts.push_back(category.name + ' ' + format_percent(share));
  }
  return "Kernel time: " + join(parts, " · ");
}

std::string name_text(const Group& group, std::string_view otherwise) {
  const std::string name = shorten(group.name.empty() ? otherwise : group.name, kLongestName);
  return group.instances > 1 ? fmt::format("{} ×{}", name, group.instances) : name;
}

Table table_of(const GpuReport& gpu, std::span<const Group> groups) {
  const std::optional<GroupBy> by = gpu.where.grouping;
  const bool of_lines = !by || by == GroupBy::line;
  const std::string what(of_lines ? "part" : name_of(*by));
  Table table{{{gpu.steps() > 0 ? what + ", per step" : what, kLeft},
               {of_lines ? "line" : "mostly at", kLeft},
               {"time"},
               {"forward", Table::Align::right, !by},
               {"backward", Table::Align::right, !by},
               {"idle"},
               {"of peak"},
               {"GB/s", Table::Align::right, !by}}};
  const auto time = [&](double ns) { return ns >= 0.5 ? duration_cell(gpu.per_step(ns)) : Cell("", 0); };
  for (const Group& group : groups) {
    const Spent& spent = group.spent;
    const std::string& function = group.library.file.empty() ? group.site.function : group.library.function;
    const std::string unnamed = !of_lines ? fmt::format("no {}", what) : function.empty() ? "unknown" : function;
    table.add({name_text(group, unnamed), place_text(group), time(spent.time_ns), time(spent.in(Pass::forward)),
               time(spent.in(Pass::backward)), time(spent.idle_ns),
               spent.time_ns > 0 ? percent_cell(spent.share_of_peak()) : Cell(),
               spent.time_ns > 0 ? number_cell(spent.gbps()) : Cell()});
  }
  const auto is_empty = [&](std::size_t column) {
    return std::ranges::all_of(table.rows, [&](const Table::Row& row) { return row.cells[column].text.empty(); });
  };
  if (is_empty(5)) table.drop_column(5);
  if (is_empty(4) || by == GroupBy::pass) {
    for (const std::size_t of_passes : {4, 3}) table.drop_column(of_passes);
  }
  if (is_empty(2)) table.drop_column(2);
  if (is_empty(1)) table.drop_column(1);
  return table;
}

}  // namespace

Section where_section(const View& view) {
  const Where& where = view.gpu.where;
  const std::vector<Group>& groups = where.grouping ? where.groups : where.parts;
  if (where.all.time_ns <= 0 && groups.empty()) return {};
  const std::size_t shown = std::min(groups.size(), where.grouping ? view.room.groups : view.room.parts);
  Section section{"Where", {}, Section::Standing::announced, passes_text(where.all)};
  if (shown > 0) section.blocks.emplace_back(table_of(view.gpu, std::span(groups).first(shown)));
  if (where.grouping || where.all.time_ns <= 0) {
    note_left_out(section, groups.size() - shown);
    return section;
  }
  const std::string more = shown < groups.size() ? ". --by line has more." : "";
  section.blocks.emplace_back(Note{categories_text(where, 5) + more});
  return section;
}

}  // namespace gpuwhy
