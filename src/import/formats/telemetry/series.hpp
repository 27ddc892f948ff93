// What the name and labels of a time series say of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

// Prometheus's, in a scrape or in a reply from the API.
using Labels = std::vector<std::pair<std::string_view, std::string>>;

// Whether it is one of dcgm-exporter's or nvidia_gpu_exporter's, of use or not.
bool is_gpu_series(std::string_view name);
std::optional<Column> column_of_series(std::string_view name, const Labels& labels);
Identity identity_of(const Labels& labels);

// A CloudWatch reply leaves out the metric's name, dimensions and statistic. This is what can be told of them from the
// Label and Id that the caller chose.
struct CloudWatchSeries {
  std::optional<Column> column;
  Identity who;
  bool average = true;
  bool bare_id_number = false;  // the index is from an Id such as "power_2", where it may number the query instead
};
CloudWatchSeries read_cloudwatch_label(std::string_view label, std::string_view id);

}  // namespace gpuwhy::telemetry
