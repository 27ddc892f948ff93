#include "capture/cluster/prometheus/answer.hpp"

#include <simdjson.h>

#include <cmath>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

using simdjson::dom::element;

// Go writes an empty list as null.
std::vector<element> items_of(element list) {
  std::vector<element> items;
  if (list.is_null()) return items;
  const simdjson::dom::array array = list.get_array().value();
  for (const element item : array) items.push_back(item);
  return items;
}

PromSample sample_of(element item) {
  PromSample sample;
  sample.value = parse_number(item["value"].at(1).get_string().value()).value_or(NAN);
  const simdjson::dom::object labels = item["metric"].get_object().value();
  for (const auto& [name, text] : labels) sample.labels.emplace(name, text.get_string().value());
  return sample;
}

void read_warnings(element warnings, PromAnswer& answer) {
  for (const element item : warnings.is_array() || warnings.is_null() ? items_of(warnings) : std::vector{warnings}) {
    std::string text = item.is_string() ? std::string(item.get_string().value()) : simdjson::minify(item);
    // Before they had a list of their own, remarks on a query's style came as warnings. They lose no data.
    if (!text.starts_with("PromQL info:")) answer.warnings.push_back(std::move(text));
  }
}

}  // namespace

std::optional<PromAnswer> parse_prom_answer(const std::string& json, PromQuestion question) {
  try {
    simdjson::dom::parser parser;
    const element root = parser.parse(json).value();
    PromAnswer answer;
    if (root["status"].get_string().value() != "success") {
      answer.error = root["error"].get_string().value();
      answer.timed_out = root["errorType"].is_string() && root["errorType"].get_string().value() == "timeout";
      return answer;
    }
    if (element warnings; root["warnings"].get(warnings) == simdjson::SUCCESS) read_warnings(warnings, answer);
    answer.marked_partial = root["isPartial"].is_bool() && root["isPartial"].get_bool().value();
    if (question == PromQuestion::query) {
      for (const element item : items_of(root["data"]["result"].value())) answer.samples.push_back(sample_of(item));
    } else if (element values; root["data"].get(values) == simdjson::SUCCESS) {
      for (const element item : items_of(values)) answer.values.emplace_back(item.get_string().value());
    }
    return answer;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
}

}  // namespace gpuwhy
