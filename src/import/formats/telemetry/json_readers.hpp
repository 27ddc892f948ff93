// The kinds of JSON object that hold telemetry. Each reader returns false for an object of another kind.
#pragma once

#include <simdjson.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "import/formats/telemetry/pivot.hpp"

namespace gpuwhy::telemetry {

using JsonObject = simdjson::dom::object;
using Element = simdjson::dom::element;

inline bool ok(simdjson::error_code error) { return error == simdjson::SUCCESS; }

// rocm-smi --json, amd-smi --json and W&B's events, which hold one poll each.
bool read_poll(const JsonObject& object, std::optional<Nanoseconds> time, Log& log);

// Replies of time-series databases, which may come in several pages.
class Replies {
 public:
  // `columns` names the metric of a Prometheus reply that leaves it out.
  Replies(Log& log, std::vector<std::string> columns) : log_(log), pivot_(log), columns_(std::move(columns)) {}

  bool read_prometheus(const JsonObject& reply);
  bool read_cloudwatch(const JsonObject& reply);
  // Throws Error if there were replies, but none about a GPU.
  void finish();
  const std::string& format() const { return format_; }

 private:
  void read_prometheus_series(const JsonObject& result);
  std::optional<Pivot::Series> cloudwatch_series(std::string_view label, std::string_view id);

  Log& log_;
  Pivot pivot_;
  std::vector<std::string> columns_;
  std::string format_;
  std::string remedy_;
  std::set<std::string> unused_;
  std::map<std::string, std::vector<std::string>> unnumbered_;  // the queries for each host and metric
  std::optional<bool> ids_number_queries_;                      // settled by the first page
  bool more_pages_ = false;
  bool has_gpu_series_ = false;
};

}  // namespace gpuwhy::telemetry
