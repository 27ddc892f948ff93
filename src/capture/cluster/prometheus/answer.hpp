// The JSON that the query API answers with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/prometheus.hpp"

namespace gpuwhy {

struct PromAnswer {
  std::optional<std::string> error;
  std::vector<std::string> warnings;
  std::vector<PromSample> samples;  // of a query
  std::vector<std::string> values;  // of a label
};

// Nothing if the text is not such an answer.
std::optional<PromAnswer> parse_prom_answer(const std::string& json);

}  // namespace gpuwhy
