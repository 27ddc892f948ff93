// What telemetry adds to a report, and what the time cost.
#include <algorithm>

#include "base/text.hpp"
#include "model/weighted_mean.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLabelColumns = 18;
constexpr std::size_t kRowsPerGpu = 4;  // that there is room for, which leaves some for hosts and MIG instances
constexpr std::size_t kFewestColumns = 16;
constexpr double kNotableVideo = 0.1;
constexpr double kJoulesPerKwh = 3.6e6;

Cell with_unit(std::optional<double> value, std::string_view unit) {
  return {value ? fmt::format("{:.0f} {}", *value, unit) : std::string(kUnknown), value};
}

Cell saturation_cell(const Saturation& saturation) {
  const std::string share = format_percent(saturation.value);
  return {saturation.evidence == Evidence::inferred && share[0] != '<' ? "~" + share : share, saturation.value};
}

void add_gpu_rows(const Report& report, std::size_t index, Table& table) {
  const GpuUse& use = *report.gpus[index].use;
  table.add(
      {report.gpus[index].label, percent_cell(use.utilization), saturation_cell(use.saturation),
       percent_cell(use.saturation.power), percent_cell(use.saturation.heat),
       percent_cell(use.mean[Metric::tensor_active]), with_unit(use.mean[Metric::power_watts], "W"),
       with_unit(use.mean[Metric::temperature_c], "°C"), percent_cell(use.peak_memory_share),
       percent_cell(std::max(use.power_capped_share, use.slowed_share)), std::string(name_of(use.state)), use.workload},
      index);
  for (const MigUse& it : use.mig_instances) {
    table.add({fmt::format("MIG {} {}", it.id, it.profile), percent_cell(it.load.utilization),
               percent_cell(it.load.saturation), "", "", "", "", "", percent_cell(it.load.memory_share), "", "",
               it.workload});
  }
}

// Of a fleet that there is no room for, only the hosts are listed, and if not all of those, the failing ones first.
Table load_table(const Report& report, const Room& room) {
  Table table{{{"", kLeft},
               {"busy"},
               {"saturated"},
               {"power"},
               {"heat"},
               {"tensor"},
               {"draw"},
               {"temp"},
               {"memory"},
               {"throttled"},
               {"state", kLeft},
               {"workload", kLeft, true}}};
  const bool one_host = report.hosts.size() == 1;
  const bool each_gpu = report.gpus.size() <= room.gpus || one_host;
  std::vector<const HostUse*> hosts;
  hosts.reserve(report.hosts.size());
  for (const HostUse& host : report.hosts) hosts.push_back(&host);
  if (hosts.size() > kRowsPerGpu * room.gpus)
    std::stable_partition(hosts.begin(), hosts.end(),
                          [](const HostUse* host) { return host->state >= UseState::overloaded; });
  for (const HostUse* listed : hosts) {
    const HostUse& host = *listed;
    for (const std::size_t gpu : each_gpu ? host.gpus : std::vector<std::size_t>()) add_gpu_rows(report, gpu, table);
    if (each_gpu && host.gpus.size() == 1) continue;
    table.add({one_host ? fmt::format("all {}", host.gpus.size()) : host.name, percent_cell(host.utilization),
               saturation_cell(host.saturation), percent_cell(host.saturation.power),
               percent_cell(host.saturation.heat), "", with_unit(host.power_watts, "W"), "", "", "",
               std::string(name_of(host.state))});
  }
  return table;
}

void drop_unknown_columns(Table& table) {
  for (std::size_t i = table.columns.size(); i-- > 0;) {
    const auto unknown = [&](const Table::Row& row) {
      return row.cells[i].text.empty() || row.cells[i].text == kUnknown;
    };
    if (std::ranges::all_of(table.rows, unknown)) table.drop_column(i);
  }
}

std::string sparkline(const std::vector<Load>& history, std::optional<double> Load::*part, std::size_t width) {
  constexpr std::string_view kBlocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line;
  for (std::size_t i = 0; i < width; ++i) {
    WeightedMean mean;
    for (std::size_t j = i * history.size() / width; j < (i + 1) * history.size() / width; ++j)
      mean.add(history[j].*part);
    line += mean.value() ? kBlocks[std::min(static_cast<int>(*mean.value() * 8), 7)] : "·";
  }
  return line;
}

std::vector<Fact> history_of(const GpuUse& use, const Room& room) {
  const std::size_t width = std::min(use.history.size(), room.width - std::min(room.width, kLabelColumns));
  std::vector<Fact> facts;
  if (width < kFewestColumns) return facts;
  if (use.utilization) facts.push_back({"busy", {sparkline(use.history, &Load::utilization, width)}});
  if (use.saturation.value) facts.push_back({"saturated", {sparkline(use.history, &Load::saturation, width)}});
  return facts;
}

void add_energy(const Report& report, std::vector<Fact>& facts) {
  double kwh = 0;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.use && (gpu.use->own_share == 0 || gpu.use->power_on_other_die)) continue;
    if (!gpu.use || !gpu.use->energy_joules) return;
    kwh += gpu.use->own_share * *gpu.use->energy_joules / kJoulesPerKwh;
  }
  facts.push_back({"energy", {kwh < 1 ? format_number(kwh * 1000) + " Wh" : format_number(kwh) + " kWh"}});
}

std::vector<Fact> load_remarks(const Report& report, const Room& room) {
  std::vector<Fact> facts;
  const auto inferred = [](const HostUse& host) { return host.saturation.evidence == Evidence::inferred; };
  if (std::ranges::any_of(report.hosts, inferred)) {
    facts.push_back({"~", {"inferred from power and heat, each 0% when idle and 100% at its limit"}});
  }
  for (std::size_t i = 0; i < std::min(report.hosts.size(), room.gpus); ++i) {
    const HostUse& host = report.hosts[i];
    if (!host.imbalance) continue;
    facts.push_back({"CPUs",
                     {fmt::format("{} busy against the GPUs' {}{}{}", format_percent(host.cpu_utilization),
                                  format_percent(host.utilization), report.hosts.size() > 1 ? " on " + host.name : "",
                                  host.cpu_bound ? ": they hold the GPUs back" : "")}});
  }
  WeightedMean video;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.use) video.add(video_share(gpu.use->mean));
  }
  if (video.value() >= kNotableVideo) {
    facts.push_back(
        {"video", {format_percent(video.value()) + " busy encoding or decoding, which the figures above leave out"}});
  }
  add_energy(report, facts);
  return facts;
}

}  // namespace

Section load_section(const View& view) {
  const Report& report = view.report;
  if (report.hosts.empty() || view.gpu.has_work()) return {};
  Table table = load_table(report, view.room);
  const std::size_t rows = table.rows.size();
  table.rows.resize(std::min(rows, kRowsPerGpu * view.room.gpus));
  drop_unknown_columns(table);
  Section section{"Utilization and saturation", {table}};
  note_left_out(section, rows - table.rows.size());
  for (const auto& facts : {report.gpus.size() == 1 ? history_of(*view.gpu.use, view.room) : std::vector<Fact>(),
                            load_remarks(report, view.room)}) {
    if (!facts.empty()) section.blocks.emplace_back(facts);
  }
  return section;
}

// The ledger says far more exactly how full the GPU was, so beside it only the board's condition is of use.
Section telemetry_section(const View& view) {
  const Report& report = view.report;
  if (!view.gpu.has_work()) return {};
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(report.gpus.size(), view.room.gpus); ++i) {
    if (!report.gpus[i].use) continue;
    const GpuUse& use = *report.gpus[i].use;
    std::vector<std::string> parts;
    if (!report.gpus[i].ledger && use.utilization) parts.push_back(format_percent(use.utilization) + " busy");
    if (const auto& watts = use.mean[Metric::power_watts]) parts.push_back(with_unit(watts, "W").text);
    if (const auto& degrees = use.mean[Metric::temperature_c]) parts.push_back(with_unit(degrees, "°C").text);
    if (use.peak_memory_share)
      parts.push_back(fmt::format("memory up to {} full", format_percent(use.peak_memory_share)));
    if (use.power_capped_share > 0.0)
      parts.push_back(fmt::format("at the power cap {} of the time", format_percent(use.power_capped_share)));
    if (!parts.empty())
      lines.push_back((report.gpus.size() > 1 ? report.gpus[i].label + ": " : "") + join(parts, ", "));
  }
  if (lines.empty()) return {};
  if (report.gpus.size() > view.room.gpus)
    lines.push_back(fmt::format("and {} more", report.gpus.size() - view.room.gpus));
  std::vector<Fact> facts{{"telemetry", lines}};
  add_energy(report, facts);
  return {"Power, heat and memory", {facts}};
}

Section cost_section(const View& view) {
  if (!view.report.cost) return {};
  const Bill& cost = *view.report.cost;
  // A trace lasts seconds, so its own cost would round to nothing.
  const bool whole = cost.total >= 1.0;
  const double amount = whole ? *cost.total : cost.per_hour;
  std::string text = whole ? fmt::format("{:.2f} for {} GPU-hours", amount, format_number(cost.gpu_hours))
                           : fmt::format("{:.2f} an hour", amount);
  if (cost.idle_share) text += fmt::format(", of which {:.2f} with no work on the GPU", amount * *cost.idle_share);
  if (cost.unused_share)
    text += fmt::format("; {:.2f} in all paid for capacity left unused", amount * *cost.unused_share);
  return {"At the price given", {std::vector<Fact>{{"cost", {text}}}}};
}

}  // namespace gpuwhy
