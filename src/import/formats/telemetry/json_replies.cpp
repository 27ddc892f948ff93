
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/formats/telemetry/json_readers.hpp"
#include "import/formats/telemetry/series.hpp"

namespace gpuwhy::telemetry {
namespace {

using Found = simdjson::simdjson_result<Element>;

std::string_view text_of(const Found& found) {
  std::string_view text;
  return ok(found.get(text)) ? text : "";
}

std::vector<Element> items_of(const Found& found) {
  std::vector<Element> items;
  if (simdjson::dom::array array; ok(found.get(array))) {
    for (const Element item : array) items.push_back(item);
  }
  return items;
}

// Prometheus writes numbers as strings. NaN stands for a missing value.
double number_of(const Found& found) {
  double number = 0;
  return ok(found.get(number)) ? number : parse_number(text_of(found)).value_or(NAN);
}

std::optional<Nanoseconds> time_of(const Found& found, Log& log) {
  double number = 0;
  return ok(found.get(number)) ? log.read_time(fmt::format("{}", number)) : log.read_time(text_of(found));
}

// The number of a GPU comes again with each of its metrics, and that of a query does not.
bool ids_number_queries(const std::vector<Element>& results) {
  std::set<int> numbers;
  std::set<int> metrics;
  for (const Element result : results) {
    const CloudWatchSeries series = read_cloudwatch_label(text_of(result["Label"]), text_of(result["Id"]));
    if (!series.column || series.column->meaning.metric == Metric::host_cpu_util) continue;
    if (series.bare_id_number && !numbers.insert(*series.who.index).second) return false;
    metrics.insert(series.column->rank);
  }
  return metrics.size() > 1;
}

}  // namespace

bool Replies::read_prometheus(const JsonObject& reply) {
  if (text_of(reply["status"]) == "error" && ok(reply["errorType"].error())) {
    throw Error(fmt::format("{} is an error from Prometheus: {}", log_.name(), shorten(text_of(reply["error"]), 200)),
                "mend the query and save the reply again");
  }
  const Found data = reply["data"];
  if (!ok(data["resultType"].error())) return false;
  format_ = "Prometheus reply";
  remedy_ =
      "query dcgm-exporter's metrics as they are, such as {__name__=~\"DCGM_FI_.*\"}; if a function dropped the "
      "metric's name, give it with --columns";
  log_.set_source(Source::dcgm);
  for (const Element warning : items_of(reply["warnings"])) {
    log_.warnings().add(WarningId::server_warning, "Prometheus warned: {}", shorten(text_of(Element(warning)), 200));
  }
  if (bool partial = false; ok(reply["isPartial"].get(partial)) && partial) {
    log_.warnings().add(WarningId::server_warning, "the server marked its reply as partial");
  }
  for (const Element item : items_of(data["result"])) {
    if (JsonObject result; ok(item.get(result))) read_prometheus_series(result);
  }
  return true;
}

void Replies::read_prometheus_series(const JsonObject& result) {
  std::string_view name = text_of(result["metric"]["__name__"]);
  if (name.empty() && columns_.size() == 1) name = columns_.front();
  Labels labels;
  if (JsonObject metric; ok(result["metric"].get(metric))) {
    for (const auto field : metric) labels.emplace_back(field.key, text_of(Element(field.value)));
  }
  const std::optional<Column> column = column_of_series(name, labels);
  if (!column) {
    if (!is_gpu_series(name)) unused_.emplace(name.empty() ? "a series with no name" : name);
    return;
  }
  const Pivot::Series series = pivot_.series(identity_of(labels), *column);
  std::vector<Element> points = items_of(result["values"]);
  if (Element only; ok(result["value"].get(only))) points.push_back(only);
  for (const Element point : points) pivot_.add(series, time_of(point.at(0), log_), number_of(point.at(1)));
  has_gpu_series_ |= !points.empty();
}

bool Replies::read_cloudwatch(const JsonObject& reply) {
  if (!ok(reply["MetricDataResults"].error()) && !ok(reply["Datapoints"].error())) return false;
  format_ = "CloudWatch reply";
  remedy_ =
      "query the CloudWatch agent's nvidia_smi_* metrics, with the metric's name and the GPU's index in each Label, "
      "such as \"nvidia_smi_power_draw gpu0\"";
  log_.set_source(Source::nvidia_smi);
  more_pages_ = !text_of(reply["NextToken"]).empty();
  const std::vector<Element> results = items_of(reply["MetricDataResults"]);
  if (!ids_number_queries_) ids_number_queries_ = ids_number_queries(results);
  for (const Element result : results) {
    const std::string_view status = text_of(result["StatusCode"]);
    if (status == "InternalError" || status == "Forbidden")
      log_.warnings().add(WarningId::server_warning, "CloudWatch answered {} to a query", status);
    const std::vector<Element> times = items_of(result["Timestamps"]);
    const std::vector<Element> values = items_of(result["Values"]);
    if (times.size() != values.size()) {
      log_.warnings().add(WarningId::skipped_rows, "skipped a series with unequal numbers of timestamps and values");
    } else if (values.empty()) {
      log_.warnings().add(WarningId::missing_data, "CloudWatch had no values for \"{}\"",
                          shorten(text_of(result["Label"]), 60));
    } else if (const auto series = cloudwatch_series(text_of(result["Label"]), text_of(result["Id"]))) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        pivot_.add(*series, time_of(Element(times[i]), log_), number_of(Element(values[i])));
      }
    }
  }
  // The older get-metric-statistics.
  const std::vector<Element> points = items_of(reply["Datapoints"]);
  if (const auto series = points.empty() ? std::nullopt : cloudwatch_series(text_of(reply["Label"]), "")) {
    for (const Element point : points)
      pivot_.add(*series, time_of(point["Timestamp"], log_), number_of(point["Average"]));
  }
  return true;
}

std::optional<Pivot::Series> Replies::cloudwatch_series(std::string_view label, std::string_view id) {
  CloudWatchSeries series = read_cloudwatch_label(label, id);
  if (!series.column || !series.average) {
    unused_.emplace(label.empty() ? id : label);
    return std::nullopt;
  }
  const bool of_gpu = series.column->meaning.metric != Metric::host_cpu_util;
  has_gpu_series_ |= of_gpu;
  if (series.bare_id_number && ids_number_queries_ == true) series.who.index.reset();
  if (of_gpu && !series.who.index) {
    std::vector<std::string>& queries = unnumbered_[fmt::format("{} {}", series.who.host, series.column->rank)];
    const std::string query = fmt::format("{} {}", id, label);
    series.who.index = std::ranges::find(queries, query) - queries.begin();
    if (series.who.index == std::ssize(queries)) queries.push_back(query);
    if (queries.size() > 1)
      log_.warnings().add(WarningId::ambiguous_gpus,
                          "the labels do not number the GPUs, so they were numbered in the order of the queries");
  }
  return pivot_.series(series.who, *series.column);
}

void Replies::finish() {
  if (format_.empty()) return;
  const std::string first = unused_.empty() ? "" : shorten(*unused_.begin(), 60);
  if (!has_gpu_series_) {
    if (std::ranges::any_of(unused_, [](const std::string& name) { return contains(name, "GPUUtilization"); })) {
      throw Error(
          log_.name() + " has GPUUtilization, which SageMaker sums over an instance's GPUs without saying how many",
          remedy_);
    }
    throw Error(fmt::format("{} is a {} with none of the GPU metrics that gpuwhy reads{}", log_.name(), format_,
                            unused_.empty() ? "" : ": it has " + first),
                remedy_);
  }
  if (!unused_.empty()) {
    log_.warnings().add(WarningId::unused_data, "made no use of {}, such as {}",
                        format_count(std::ssize(unused_), "metric"), first);
  }
  if (more_pages_)
    log_.warnings().add(WarningId::missing_data,
                        "CloudWatch has more pages than this file; fetch them with NextToken and append them");
  pivot_.flush();
}

}  // namespace gpuwhy::telemetry
