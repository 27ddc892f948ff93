#include "present/fleet.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kBarWidth = 20;
constexpr std::array<std::string_view, kUsageCount> kUsageNames{
    "unallocated", "allocated but idle", "falsely busy", "low tensor use", "active", "not measured"};

std::string whole(double value) { return value < 1e15 ? format_count(std::llround(value)) : format_number(value); }
std::string hours_of(const Spend& spend) {
  return spend.hours >= 1000 ? whole(spend.hours) : format_number(spend.hours);
}

std::string money_of(const Spend& spend) {
  const std::optional<double> usd = spend.usd();
  if (!usd) return std::string(kUnknown);
  return (spend.unpriced_hours > 0 ? "≥$" : "$") + (*usd >= 100 ? whole(*usd) : fmt::format("{:.2f}", *usd));
}

std::string length_of(const FleetSlice& window) {
  constexpr std::int64_t kDay = 86400;
  if (window.length % kDay == 0) return format_count(window.length / kDay, "day");
  return format_duration(static_cast<double>(window.length) * 1e9);
}

std::string headline(const FleetReport& report) {
  const WasteRow& fleet = report.waste.fleet;
  const auto part = [&](const Spend& spend) {
    const std::string money = report.waste.priced ? ", " + money_of(spend) : "";
    return fmt::format("{} ({}{})", hours_of(spend), format_percent(spend.hours / fleet.total().hours), money);
  };
  return fmt::format("{} GPU-hours in {} · {} allocated and lost · {} unallocated", hours_of(fleet.total()),
                     length_of(report.window), part(fleet.lost()), part(fleet[Usage::unallocated]));
}

std::string account(const Waste& waste, const Console& console) {
  std::string out;
  for (const Usage usage :
       {Usage::active, Usage::low_tensor, Usage::falsely_busy, Usage::idle, Usage::unallocated, Usage::unmeasured}) {
    const Spend& spend = waste.fleet[usage];
    if (usage == Usage::unmeasured && spend.hours == 0) continue;
    const double share = spend.hours / waste.fleet.total().hours;
    const bool lost = std::ranges::find(kLostUsages, usage) != kLostUsages.end();
    const Tone tone = lost ? Tone::warn : usage == Usage::active ? Tone::good : Tone::dim;
    out += fmt::format("  {:<20}{} {:>4} {:>9} h{}\n", kUsageNames[static_cast<std::size_t>(usage)],
                       console.paint(tone, pad_right(bar(share, kBarWidth), kBarWidth)), format_percent(share),
                       hours_of(spend), waste.priced ? pad_left(money_of(spend), 13) : "");
  }
  return out;
}

std::string left_out(std::size_t all, std::size_t shown) {
  return all > shown ? fmt::format("  and {} more: see --top or --json\n", whole(all - shown)) : "";
}

std::string ranking(const Waste& waste, std::size_t most_rows, const Console& console) {
  const std::string by(kGroupingNames[static_cast<std::size_t>(waste.grouping)]);
  Table table{{{by, kLeft},
               {"all"},
               {"unallocated"},
               {"idle"},
               {"falsely busy"},
               {"low tensor"},
               {"lost"},
               {waste.priced ? "cost" : ""}}};
  for (std::size_t i = 0; i < std::min(most_rows, waste.rows.size()); ++i) {
    const WasteRow& row = waste.rows[i];
    table.add({row.name, hours_of(row.total()), hours_of(row[Usage::unallocated]), hours_of(row[Usage::idle]),
               hours_of(row[Usage::falsely_busy]), hours_of(row[Usage::low_tensor]), hours_of(row.lost()),
               waste.priced ? money_of(row.lost()) : ""});
  }
  return console.paint(Tone::bold, "GPU-hours by " + by + ", most lost first") + '\n' + render_table(table, console) +
         left_out(waste.rows.size(), most_rows);
}

std::string sick_list(const FleetReport& report, std::size_t most_rows, const Console& console) {
  const bool complete = report.health == HealthCoverage::whole;
  if (report.unhealthy.empty() && complete) return "No GPU was reported unhealthy.\n";
  if (report.unhealthy.empty()) {
    const char* reason = report.health == HealthCoverage::no_metrics ? "has no metric of it" : "did not answer in full";
    return paragraph(console, Tone::warn, fmt::format("The GPUs' health is unknown, as the server {}.", reason));
  }
  Table table{{{"host", kLeft}, {"GPU"}, {"model", kLeft}, {"problem", kLeft}}};
  for (std::size_t i = 0; i < std::min(most_rows, report.unhealthy.size()); ++i) {
    const UnhealthyGpu& gpu = report.unhealthy[i];
    for (const std::string& problem : gpu.problems) table.add({gpu.host, gpu.gpu, gpu.model, problem});
  }
  return console.paint(Tone::bold, "Unhealthy GPUs") + '\n' + render_table(table, console) +
         left_out(report.unhealthy.size(), most_rows) +
         (complete ? "" : paragraph(console, Tone::warn, "The health of the other GPUs is unknown."));
}

std::string evidence(const FleetReport& report) {
  std::string text = "Evidence: " + join(report.waste.sources, " and ") + " metrics.";
  if (report.falsely_busy_inferred)
    text += " dcgm-exporter gives no SM activity here, so falsely busy is estimated from power.";
  if (!report.waste.priced) text += " For money: --price-per-hour MODEL=USD";
  return text;
}

void write_row(JsonWriter& json, const WasteRow& row, bool priced) {
  const auto each = [&](std::string_view name, const auto& figure) {
    json.object(name, [&] {
      json.field("total", figure(row.total()));
      json.field("lost", figure(row.lost()));
      for (std::size_t i = 0; i < kUsageCount; ++i) json.field(name_of(static_cast<Usage>(i)), figure(row.by_usage[i]));
    });
  };
  each("gpu_hours", [](const Spend& spend) { return spend.hours; });
  each("usd", [priced](const Spend& spend) { return priced ? spend.usd() : std::nullopt; });
  json.field("unpriced_gpu_hours", row.total().unpriced_hours);
}

void write_gpu(JsonWriter& json, const UnhealthyGpu& gpu) {
  json.field("host", gpu.host);
  json.field("gpu", gpu.gpu);
  json.field("uuid", gpu.uuid);
  json.field("model", gpu.model);
  json.field("problems", gpu.problems);
}

}  // namespace

std::string render_fleet(const FleetReport& report, std::size_t most_rows, const Console& console) {
  std::string out = paragraph(console, Tone::bold, headline(report));
  for (const std::string& gap : report.gaps) out += paragraph(console, Tone::bad, "Partial answer: " + gap);
  out += '\n' + account(report.waste, console) + '\n' + ranking(report.waste, most_rows, console);
  return out + '\n' + sick_list(report, most_rows, console) + '\n' + paragraph(console, Tone::dim, evidence(report));
}

std::string fleet_json(const FleetReport& report) {
  const Waste& waste = report.waste;
  return json_document([&](JsonWriter& json) {
    json.field("schema", 1);
    json.field("start", report.window.end - report.window.length);
    json.field("end", report.window.end);
    json.field("sources", waste.sources);
    json.field("partial", !report.gaps.empty());
    json.field("gaps", report.gaps);
    json.field("missing_seconds", report.missing_seconds);
    json.field("falsely_busy_inferred", report.falsely_busy_inferred);
    write_row(json, waste.fleet, waste.priced);
    json.field("by", kGroupingNames[static_cast<std::size_t>(waste.grouping)]);
    json.objects("rows", waste.rows, [&](JsonWriter& json, const WasteRow& row) {
      json.field("name", row.name);
      write_row(json, row, waste.priced);
    });
    json.field("health_complete", report.health == HealthCoverage::whole);
    if (report.unhealthy.empty() && report.health != HealthCoverage::whole) {
      json.field("unhealthy", std::nullopt);
    } else {
      json.objects("unhealthy", report.unhealthy, write_gpu);
    }
    json.field("warnings", waste.warnings.texts());
    json.field("warning_ids", waste.warnings.ids());
  });
}

}  // namespace gpuwhy
