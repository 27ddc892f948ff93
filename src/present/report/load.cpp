#include <algorithm>
#include <set>

#include "analysis/job/evidence.hpp"
#include "analysis/job/gpu_label.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/weighted_mean.hpp"
#include "present/labelled.hpp"
#include "present/use/use.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostRows = 16;
constexpr std::size_t kLabelColumns = 18;
constexpr double kNotableVideo = 0.1;
constexpr double kJoulesPerKwh = 3.6e6;

using Cells = std::vector<std::string>;

std::string with_unit(std::optional<double> value, std::string_view unit) {
  return value ? fmt::format("{:.0f} {}", *value, unit) : std::string(kUnknown);
}

std::string saturation_cell(const Saturation& saturation) {
  const std::string share = format_percent(saturation.value);
  return saturation.evidence == Evidence::inferred && share[0] != '<' ? "~" + share : share;
}

// Leaves out the columns that no row knows.
std::string render_known(const std::vector<Table::Column>& columns, const std::vector<Cells>& rows,
                         const Console& console) {
  std::vector<Table::Column> kept;
  std::vector<Cells> cells(rows.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::all_of(rows.begin(), rows.end(), [&](const Cells& row) { return row[i].empty() || row[i] == kUnknown; }))
      continue;
    kept.push_back(columns[i]);
    for (std::size_t row = 0; row < rows.size(); ++row) cells[row].push_back(rows[row][i]);
  }
  Table table(std::move(kept));
  for (Cells& row : cells) table.add(std::move(row));
  return table.render(console);
}

Cells gpu_row(std::string label, const GpuUse& use) {
  return {std::move(label),
          format_percent(use.utilization),
          saturation_cell(use.saturation),
          format_percent(use.saturation.power),
          format_percent(use.saturation.heat),
          format_percent(use.mean[Metric::tensor_active]),
          with_unit(use.mean[Metric::power_watts], "W"),
          with_unit(use.mean[Metric::temperature_c], "°C"),
          format_percent(use.peak_memory_share),
          format_percent(std::max(use.power_capped_share, use.slowed_share)),
          std::string(name_of(use.state))};
}

Cells instance_row(const MigUse& it) {
  return {fmt::format("MIG {} {}", it.id, it.profile),
          format_percent(it.load.utilization),
          format_percent(it.load.saturation),
          "",
          "",
          "",
          "",
          "",
          format_percent(it.load.memory_share),
          "",
          ""};
}

Cells host_row(const HostUse& host, bool only) {
  return {only || host.name.empty() ? fmt::format("all {}", host.gpus.size()) : host.name,
          format_percent(host.utilization),
          saturation_cell(host.saturation),
          format_percent(host.saturation.power),
          format_percent(host.saturation.heat),
          "",
          with_unit(host.power_watts, "W"),
          "",
          "",
          "",
          std::string(name_of(host.state))};
}

// Of a fleet, only the hosts are listed.
std::string render_table(const Report& report, const Console& console) {
  const bool each_gpu = report.gpus.size() <= kMostRows || report.hosts.size() == 1;
  std::vector<Cells> rows;
  for (const HostUse& host : report.hosts) {
    for (const std::size_t gpu : each_gpu ? host.gpus : std::vector<std::size_t>()) {
      rows.push_back(gpu_row(gpu_label(report, gpu), *report.gpus[gpu].use));
      for (const MigUse& instance : report.gpus[gpu].use->mig_instances) rows.push_back(instance_row(instance));
    }
    if (host.gpus.size() > 1 || !each_gpu) rows.push_back(host_row(host, report.hosts.size() == 1));
  }
  const std::size_t hidden = rows.size() - std::min(rows.size(), 4 * kMostRows);
  rows.resize(rows.size() - hidden);
  const std::string table = render_known({{"", kLeft},
                                          {"busy"},
                                          {"saturated"},
                                          {"power"},
                                          {"heat"},
                                          {"tensor"},
                                          {"draw"},
                                          {"temp"},
                                          {"memory"},
                                          {"throttled"},
                                          {"state", kLeft}},
                                         rows, console);
  return hidden == 0 ? table
                     : table + paragraph(console, Tone::dim, fmt::format("and {} more, which --json lists", hidden));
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

std::string render_history(const GpuUse& use, const Console& console) {
  const std::size_t width = std::min(use.history.size(), console.width - std::min(console.width, kLabelColumns));
  if (width < 16) return "";
  std::string text;
  if (use.utilization) text += labelled(console, "busy", sparkline(use.history, &Load::utilization, width));
  if (use.saturation.value) text += labelled(console, "saturated", sparkline(use.history, &Load::saturation, width));
  return text.empty() ? "" : "\n" + text;
}

std::string render_energy(const Report& report, const Console& console) {
  double kwh = 0;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.use || !gpu.use->energy_joules) return "";
    kwh += *gpu.use->energy_joules / kJoulesPerKwh;
  }
  return labelled(console, "energy", kwh < 1 ? format_number(kwh * 1000) + " Wh" : format_number(kwh) + " kWh");
}

std::string render_notes(const Report& report, const Console& console) {
  std::string text;
  const auto inferred = [](const HostUse& host) { return host.saturation.evidence == Evidence::inferred; };
  if (std::any_of(report.hosts.begin(), report.hosts.end(), inferred)) {
    text += labelled(console, "~", "inferred from power and heat, each 0% when idle and 100% at its limit");
  }
  for (std::size_t i = 0; i < std::min(report.hosts.size(), kMostRows); ++i) {
    const HostUse& host = report.hosts[i];
    if (!host.imbalance) continue;
    text += labelled(console, "CPUs",
                     fmt::format("{} busy against the GPUs' {}{}{}", format_percent(host.cpu_utilization),
                                 format_percent(host.utilization), report.hosts.size() > 1 ? " on " + host.name : "",
                                 host.cpu_bound ? ": they hold the GPUs back" : ""));
  }
  WeightedMean video;
  for (const GpuReport& gpu : report.gpus) {
    if (gpu.use) video.add(video_share(gpu.use->mean));
  }
  if (video.value() >= kNotableVideo)
    text += labelled(console, "video",
                     format_percent(video.value()) + " busy encoding or decoding, which the figures above leave out");
  return text + render_energy(report, console);
}

// The ledger says far more exactly how full the GPU was, so beside it only the board's condition is of use.
std::string render_conditions(const Report& report, const Console& console) {
  std::string text;
  for (std::size_t i = 0; i < std::min(report.gpus.size(), kMostRows); ++i) {
    if (!report.gpus[i].use) continue;
    const GpuUse& use = *report.gpus[i].use;
    std::vector<std::string> parts;
    if (!report.gpus[i].ledger && use.utilization) parts.push_back(format_percent(use.utilization) + " busy");
    if (const auto& watts = use.mean[Metric::power_watts]) parts.push_back(with_unit(watts, "W"));
    if (const auto& degrees = use.mean[Metric::temperature_c]) parts.push_back(with_unit(degrees, "°C"));
    if (use.peak_memory_share)
      parts.push_back(fmt::format("memory up to {} full", format_percent(use.peak_memory_share)));
    if (use.power_capped_share > 0.0)
      parts.push_back(fmt::format("at the power cap {} of the time", format_percent(use.power_capped_share)));
    const std::string label = report.gpus.size() > 1 ? gpu_label(report, i) + ": " : "";
    if (!parts.empty()) text += labelled(console, text.empty() ? "telemetry" : "", label + join(parts, ", "));
  }
  return text.empty() ? "" : "\n" + text + render_energy(report, console);
}

std::string count_errors(const Report& report) {
  std::int64_t incidents = 0;
  for (const XidError& error : report.errors) incidents += std::ssize(error.incidents);
  if (incidents == 0) return "No Xid errors in this log";
  const XidError& gravest = report.errors.front();
  return fmt::format("{}{} Xid {} ({})", format_count(incidents, "error"),
                     report.errors.size() > 1 ? ", the gravest" : ":", gravest.code, name_of(gravest.info.xid_class));
}

}  // namespace

std::string log_verdict(const Report& report) {
  if (report.hosts.empty()) return count_errors(report);
  std::set<std::string> names;
  std::int64_t gpus = 0;
  std::int64_t faulty = 0;
  std::int64_t readings = 0;
  std::optional<Nanoseconds> duration;
  WeightedMean utilization;
  WeightedMean saturation;
  bool inferred = false;
  WeightedMean tensor;  // of the inefficient ones
  WeightedMean dram;
  for (const GpuReport& gpu : report.gpus) {
    if (!gpu.use) continue;
    ++gpus;
    faulty += gpu.use->state == UseState::faulty ? 1 : 0;
    names.insert(gpu.device.name.empty() && gpu.peaks.spec != nullptr ? std::string(gpu.peaks.spec->name)
                                                                      : gpu.device.name);
    readings = std::max(readings, gpu.use->readings);
    duration = std::max(duration, gpu.use->duration_ns);
    utilization.add(gpu.use->utilization);
    if (is_reliable(gpu.use->saturation)) saturation.add(gpu.use->saturation.value);
    inferred |= gpu.use->saturation.evidence == Evidence::inferred;
    if (gpu.use->state != UseState::inefficient) continue;
    tensor.add(gpu.use->judgement.tensor);
    dram.add(gpu.use->judgement.dram);
  }
  const std::string name = names.size() == 1 ? *names.begin() : "";
  std::vector<std::string> parts{name.empty() ? format_count(gpus, "GPU")
                                 : gpus == 1  ? name
                                              : fmt::format("{} × {}", gpus, name),
                                 duration ? format_duration(duration) : format_count(readings, "reading")};
  std::vector<std::string> load;
  if (utilization.value()) load.push_back(fmt::format("busy {} of the time", format_percent(utilization.value())));
  if (saturation.value())
    load.push_back(fmt::format("{} saturated{}", format_percent(saturation.value()), inferred ? " (inferred)" : ""));
  if (tensor.value()) {
    load.push_back(fmt::format("but {}inefficient: tensor cores are at {} and DRAM at {}",
                               tensor.weight < static_cast<double>(gpus) ? fmt::format("{} ", tensor.weight) : "",
                               format_percent(tensor.value()), format_percent(dram.value())));
  }
  parts.push_back(load.empty() ? "load unknown" : join(load, ", "));
  if (!report.errors.empty()) parts.push_back(count_errors(report));
  if (report.errors.empty() && faulty != 0) parts.push_back(format_count(faulty, "faulty GPU"));
  return join(parts, " · ");
}

std::string render_use(const Report& report, const Console& console) {
  if (report.hosts.empty()) return "";
  if (!only_logs(report)) return render_conditions(report, console);
  const std::string notes = render_notes(report, console);
  const std::string history = report.gpus.size() == 1 ? render_history(*report.gpus.front().use, console) : "";
  return "\n" + render_table(report, console) + history + (notes.empty() ? "" : "\n" + notes);
}

std::string cost_text(const Bill& cost) {
  // A trace lasts seconds, so its own cost would round to nothing.
  const bool whole = cost.total >= 1.0;
  const double amount = whole ? *cost.total : cost.per_hour;
  std::string text = whole ? fmt::format("{:.2f} for {} GPU-hours", amount, format_number(cost.gpu_hours))
                           : fmt::format("{:.2f} an hour", amount);
  if (cost.idle_share) text += fmt::format(", of which {:.2f} with no work on the GPU", amount * *cost.idle_share);
  if (cost.unused_share)
    text += fmt::format("; {:.2f} in all paid for capacity left unused", amount * *cost.unused_share);
  return text;
}

std::string render_cost(const Report& report, const Console& console) {
  return report.cost ? "\n" + labelled(console, "cost", cost_text(*report.cost)) : "";
}

}  // namespace gpuwhy
