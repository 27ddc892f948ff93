#include <fmt/chrono.h>

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "present/report/sections.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostIncidents = 3;

std::string describe_load(const XidIncident& incident) {
  const Load& load = *incident.load;
  std::vector<std::string> parts;
  if (load.utilization) parts.push_back(format_percent(load.utilization) + " busy");
  if (load.saturation) parts.push_back(format_percent(load.saturation) + " saturated");
  if (load.power_watts) parts.push_back(fmt::format("{:.0f} W", *load.power_watts));
  if (load.temperature_c) parts.push_back(fmt::format("{:.0f} °C", *load.temperature_c));
  const std::string age = incident.load_age_ns > 5 * kSecond ? format_duration(incident.load_age_ns) + " before, " : "";
  return fmt::format("{}{}{}", age, incident.load_of_host ? "the host's GPUs averaged " : "", join(parts, ", "));
}

std::string describe(const XidIncident& incident) {
  std::string text = incident.time ? format_time(incident) : "at an unknown time";
  if (incident.lines > 1) text += fmt::format(", {}", format_count(incident.lines, "line"));
  if (!incident.process.empty()) text += ", in " + incident.process;
  return incident.load ? text + ": " + describe_load(incident) : text;
}

Fact fact_of(const XidError& error) {
  Fact fact{error.code == kFailedStart ? "no Xid" : fmt::format("Xid {}", error.code),
            {fmt::format("{}{}{} ({}, {}): {}. {}", error.host, error.host.empty() ? "" : " ",
                         error.gpu.empty() ? "a GPU" : error.gpu, name_of(error.info.xid_class),
                         format_count(error.count(), "incident"), error.info.meaning, error.action())}};
  const std::size_t hidden = error.incidents.size() - std::min(error.incidents.size(), kMostIncidents);
  if (hidden != 0)
    fact.lines.push_back(
        fmt::format("{} earlier, then:", format_count(static_cast<std::int64_t>(hidden) + error.dropped)));
  for (std::size_t i = hidden; i < error.incidents.size(); ++i) fact.lines.push_back(describe(error.incidents[i]));
  return fact;
}

}  // namespace

std::string format_time(const XidIncident& incident) {
  if (!incident.time) return "";
  if (incident.clock == Clock::elapsed)
    return fmt::format("{:.3f} s after boot", static_cast<double>(*incident.time) / kSecond);
  const std::tm time =
      fmt::gmtime(std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(*incident.time)).count());
  if (incident.clock == Clock::time_of_day) return fmt::format("{:%T}", time);
  if (incident.clock == Clock::no_year) return fmt::format("{0:%b} {1} {0:%T}", time, time.tm_mday);
  return fmt::format("{:%F %T}{}", time, incident.clock == Clock::utc ? " UTC" : "");
}

Section errors_section(const View& view) {
  const std::vector<XidError>& errors = view.report.errors;
  if (errors.empty()) return {};
  std::vector<Fact> facts(std::min(errors.size(), view.room.errors));
  for (std::size_t i = 0; i < facts.size(); ++i) facts[i] = fact_of(errors[i]);
  Section section{"Errors", {facts}, Section::Standing::announced};
  note_left_out(section, errors.size() - facts.size());
  return section;
}

}  // namespace gpuwhy
