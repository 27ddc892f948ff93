#include <algorithm>

#include "base/calendar.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "present/labelled.hpp"
#include "present/use/use.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostErrors = 12;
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

std::string render(const XidError& error, const Console& console) {
  std::string text =
      labelled(console, fmt::format("Xid {}", error.code),
               fmt::format("{}{}{} ({}, {}): {}. {}", error.host, error.host.empty() ? "" : " ", error.gpu,
                           name_of(error.info.xid_class), format_count(std::ssize(error.incidents), "incident"),
                           error.info.meaning, error.info.action));
  const std::size_t hidden = error.incidents.size() - std::min(error.incidents.size(), kMostIncidents);
  if (hidden != 0) text += labelled(console, "", fmt::format("{} earlier, then:", format_count(hidden)));
  for (std::size_t i = hidden; i < error.incidents.size(); ++i)
    text += labelled(console, "", describe(error.incidents[i]));
  return text;
}

}  // namespace

std::string format_time(const XidIncident& incident) {
  if (!incident.time) return "";
  if (incident.clock == Clock::elapsed)
    return fmt::format("{:.3f} s after boot", static_cast<double>(*incident.time) / kSecond);
  const std::int64_t seconds = (*incident.time % kDay + kDay) % kDay / kSecond;
  std::string clock = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (incident.clock == Clock::time_of_day) return clock;
  const CalendarDate date = date_at(*incident.time);
  if (incident.clock == Clock::no_year) {
    constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
    return fmt::format("{} {} {}", kMonths.substr(3 * (date.month - 1), 3), date.day, clock);
  }
  return fmt::format("{}-{:02}-{:02} {}{}", date.year, date.month, date.day, clock,
                     incident.clock == Clock::utc ? " UTC" : "");
}

std::string render_errors(const Report& report, const Console& console) {
  if (report.errors.empty()) return "";
  std::string text = "\n" + console.paint(Tone::bold, "Errors") + "\n";
  for (std::size_t i = 0; i < std::min(report.errors.size(), kMostErrors); ++i)
    text += render(report.errors[i], console);
  if (report.errors.size() > kMostErrors) {
    text += paragraph(console, Tone::dim,
                      fmt::format("and {} more, which --json lists", report.errors.size() - kMostErrors));
  }
  return text;
}

}  // namespace gpuwhy
