// The JSON that the query API answers with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/prometheus.hpp"

namespace gpuwhy {

enum class PromQuestion : std::uint8_t { query, label };

struct PromAnswer {
  std::optional<std::string> error;
  bool timed_out = false;             // the error is that the server gave the query up
  std::vector<std::string> warnings;  // such as that one of its stores did not reply
  bool marked_partial = false;
  std::vector<PromSample> samples;  // of a query; a value that is no finite number is NaN
  std::vector<std::string> values;  // of a label

  bool whole() const { return warnings.empty() && !marked_partial; }
};

// Nothing if the text is not an answer to such a question.
std::optional<PromAnswer> parse_prom_answer(const std::string& json, PromQuestion question);

}  // namespace gpuwhy
