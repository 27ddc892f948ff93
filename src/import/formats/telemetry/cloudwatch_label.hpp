#pragma once

#include <optional>
#include <string_view>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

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
