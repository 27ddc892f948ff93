#include "capture/cluster/prometheus/answer.hpp"

#include <simdjson.h>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

using simdjson::dom::element;

std::vector<std::string> strings_of(simdjson::dom::array array) {
  std::vector<std::string> strings;
  for (const element item : array) strings.emplace_back(item.get_string().value());
  return strings;
}

void read_vector(simdjson::dom::array vector, PromAnswer& answer) {
  std::int64_t unusable = 0;
  for (const element item : vector) {
    const std::optional<double> value = parse_number(item["value"].at(1).get_string().value());
    if (!value || *value < 0) {
      ++unusable;
      continue;
    }
    PromSample& sample = answer.samples.emplace_back();
    sample.value = *value;
    const simdjson::dom::object labels = item["metric"].get_object().value();
    for (const auto& [name, text] : labels) sample.labels.emplace(name, text.get_string().value());
  }
  if (unusable > 0) answer.warnings.push_back(format_count(unusable, "value") + " left out: negative or not a number");
}

}  // namespace

std::optional<PromAnswer> parse_prom_answer(const std::string& json) {
  try {
    simdjson::dom::parser parser;
    const element root = parser.parse(json).value();
    PromAnswer answer;
    if (root["status"].get_string().value() != "success") {
      answer.error = root["error"].get_string().value();
      return answer;
    }
    if (root["warnings"].is_array()) answer.warnings = strings_of(root["warnings"].get_array().value());
    const auto data = root["data"];
    if (data.is_array()) answer.values = strings_of(data.get_array().value());
    if (data.is_object()) read_vector(data["result"].get_array().value(), answer);
    return answer;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

}  // namespace gpuwhy
