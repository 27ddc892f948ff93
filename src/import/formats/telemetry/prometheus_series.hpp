// What the name and labels of a Prometheus series say, in a scrape or in a reply from the API.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

using Labels = std::vector<std::pair<std::string_view, std::string>>;

// Whether it is one of dcgm-exporter's or nvidia_gpu_exporter's, of use or not.
bool is_gpu_series(std::string_view name);
std::optional<Column> column_of_series(std::string_view name);
Identity identity_of(const Labels& labels);

}  // namespace gpuwhy::telemetry
