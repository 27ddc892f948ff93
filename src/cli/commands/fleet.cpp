#include "present/fleet.hpp"

#include <algorithm>
#include <memory>

#include "base/calendar.hpp"
#include "base/text.hpp"
#include "capture/clock.hpp"
#include "cli/command.hpp"
#include "cli/live/survey.hpp"

namespace gpuwhy {
namespace {

constexpr double kDaySeconds = 86400;
constexpr double kLongestWindow = 400 * kDaySeconds;
constexpr double kDefaultTimeout = 120;  // Prometheus's own
constexpr std::int64_t kDefaultRows = 15;

struct FleetFlags {
  std::optional<std::string> url, since, until, by, token_file, ca_file, tenant;
  std::vector<std::string> prices, labels;
  std::optional<double> timeout_seconds;
  std::optional<std::int64_t> top;
  bool show_queries = false;
  bool json = false;
};

std::int64_t length_of(const std::string& since) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr std::array<double, kUnits.size()> kSeconds{1, 60, 3600, kDaySeconds, 7 * kDaySeconds};
  const std::size_t unit = since.empty() ? std::string_view::npos : kUnits.find(since.back());
  const double seconds =
      unit < kUnits.size() ? parse_number(since.substr(0, since.size() - 1)).value_or(0) * kSeconds[unit] : 0;
  if (seconds >= 1 && seconds <= kLongestWindow) return static_cast<std::int64_t>(seconds);
  throw bad_value("--since", since, "give a length from 1s to 400d, such as 90m, 12h or 7d");
}

std::int64_t end_of(const std::string& until) {
  if (const auto seconds = parse_number(until); seconds >= 1e9 && seconds < 1e10)
    return static_cast<std::int64_t>(*seconds);
  std::string_view rest = until;
  const auto time = take_time(rest, {"%FT%TZ", "%FT%T", "%FT%R", "%F"});
  const Nanoseconds offset = contains(until, "T") ? take_utc_offset(rest).value_or(0) : 0;
  const std::optional<std::int64_t> day = time && rest.empty() ? days_since_epoch(time->date) : std::nullopt;
  if (day) return (*day * kDay + time->time_of_day - offset) / kSecond;
  throw bad_value("--until", until,
                  "give a UTC time such as 2026-03-01 or 2026-03-01T12:00, or seconds since the epoch");
}

Grouping grouping_of(const std::string& name) {
  const auto* found = std::ranges::find(kGroupingNames, name);
  if (found != kGroupingNames.end()) return static_cast<Grouping>(found - kGroupingNames.begin());
  throw bad_value("--by", name, "give job, namespace, host or model");
}

std::string matcher_of(const std::string& label) {
  const std::size_t end = lower(label).find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789");
  if (end == 0 || end == std::string::npos || label[end] != '=' || (label[0] >= '0' && label[0] <= '9')) {
    throw bad_value("--label", label, "give NAME=VALUE, such as cluster=east");
  }
  return label.substr(0, end + 1) + prometheus_string(label.substr(end + 1));
}

int run_fleet(const FleetFlags& flags) {
  const std::int64_t end = flags.until ? end_of(*flags.until) : wall_time() / kSecond;
  SurveyOptions options{fleet_window(end, length_of(flags.since.value_or("7d"))),
                        grouping_of(flags.by.value_or("job")),
                        {},
                        flags.show_queries};
  for (const std::string& label : flags.labels) options.matchers.push_back(matcher_of(label));
  const Prices prices(flags.prices);
  PrometheusClient client({*flags.url, flags.token_file, flags.ca_file, flags.tenant,
                           std::min(flags.timeout_seconds.value_or(kDefaultTimeout), kDaySeconds)});
  if (client.exposes_token()) print_notice("the token is sent unencrypted; prefer https");

  const FleetReport report = survey_fleet(client, options, prices);
  for (const Warning& warning : report.waste.warnings) print_notice(warning.text);
  const auto rows = static_cast<std::size_t>(flags.top.value_or(kDefaultRows));
  print_result(flags.json ? fleet_json(report) : render_fleet(report, rows, Console::of(stdout)));
  return 0;
}

}  // namespace

Command fleet_command() {
  const auto flags = std::make_shared<FleetFlags>();
  return {
      .name = "fleet",
      .summary = "GPU-hours and money lost across a cluster, from Prometheus",
      .examples = {"gpuwhy fleet --prometheus http://prometheus:9090 --since 7d",
                   "gpuwhy fleet --prometheus https://thanos --by namespace --price-per-hour H100=2.50"},
      .options = {{"--prometheus", "URL", "Prometheus, Thanos, Mimir, Cortex or VictoriaMetrics", &flags->url, true},
                  {"--since", "LENGTH", "How far back to look (default 7d)", &flags->since},
                  {"--until", "TIME", "The end of that time, in UTC (default now)", &flags->until},
                  {"--by", "GROUP", "Rank by job (default), namespace, host or model", &flags->by},
                  {"--price-per-hour", "MODEL=USD", "The price of one GPU; repeat for each model", &flags->prices},
                  {"--label", "NAME=VALUE", "Only targets with this label; may be repeated", &flags->labels},
                  {"--top", "N", "Rows to list (default 15)", &flags->top},
                  {"--token-file", "FILE", "Send the bearer token in this file", &flags->token_file},
                  {"--ca-file", "FILE", "Trust this certificate authority in place of the system's", &flags->ca_file},
                  {"--tenant", "ID", "Mimir's X-Scope-OrgID", &flags->tenant},
                  {"--timeout", "SECONDS", "For each query, with its retries (default 120)", &flags->timeout_seconds},
                  {"--show-queries", "", "Print the PromQL on stderr", &flags->show_queries},
                  {"--json", "", "Print JSON", &flags->json}},
      .run = [flags] { return run_fleet(*flags); }};
}

}  // namespace gpuwhy
