#include "import/config/hf_config/config_keys.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::hf_config {
namespace {

using nlohmann::json;

constexpr int kDeepest = 32;
constexpr double kLargestSize = 1e8;
constexpr const char* kWhatToGive = "give the config.json of a Hugging Face model, or --parameters";

// Python writes these bare words, which JSON lacks. No key that is read here can hold one.
std::string without_python_constants(std::string_view bytes) {
  std::string text(bytes);
  for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
    for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
      text.replace(at, word.size(), word.size(), '9');
    }
  }
  return text;
}

json parse_object(const std::string& file, std::string_view bytes) {
  const auto limit_depth = [&](int depth, json::parse_event_t, json&) {
    if (depth > kDeepest) throw Error(fmt::format("{} nests deeper than {} levels", file, kDeepest), kWhatToGive);
    return true;
  };
  try {
    json document = json::parse(without_python_constants(bytes), limit_depth, true, /*ignore_comments=*/true);
    if (document.is_object()) return document;
  } catch (const json::exception& error) {
    const std::string_view reason = error.what();
    throw Error(fmt::format("{} is not JSON: {}", file, shorten(reason.substr(reason.find(' ') + 1), 160)),
                kWhatToGive);
  }
  throw Error(fmt::format("{} is not a JSON object", file), kWhatToGive);
}

}  // namespace

ConfigKeys ConfigKeys::parse(const std::string& file, std::string_view bytes) {
  return {file, parse_object(file, bytes)};
}

bool ConfigKeys::has(const std::string& key) const { return object_.contains(key) && !object_[key].is_null(); }

bool ConfigKeys::equals(const std::string& key, const json& value) const {
  return object_.contains(key) && object_[key] == value;
}

std::vector<std::string> ConfigKeys::names() const {
  std::vector<std::string> names;
  for (const auto& member : object_.items()) names.push_back(member.key());
  return names;
}

std::int64_t ConfigKeys::size(const std::vector<std::string>& keys) const {
  for (const std::string& key : keys) {
    if (!has(key)) continue;
    const std::int64_t value = count_or(key, 0);
    if (value == 0) refuse(fmt::format("{} is 0", key));
    return value;
  }
  refuse(fmt::format("{} is missing", keys.front()));
}

std::int64_t ConfigKeys::count_or(const std::string& key, std::int64_t fallback) const {
  if (!has(key)) return fallback;
  const double value = object_[key].is_number() ? object_[key].get<double>() : -1;
  if (value < 0 || value > kLargestSize || value != std::floor(value)) {
    refuse(fmt::format("{} is not a whole number from 0 to {}", key, format_count(std::llround(kLargestSize))));
  }
  return std::llround(value);
}

bool ConfigKeys::flag_or(const std::string& key, bool fallback) const {
  if (!has(key)) return fallback;
  if (!object_[key].is_boolean()) refuse(fmt::format("{} is neither true nor false", key));
  return object_[key].get<bool>();
}

std::string ConfigKeys::text(const std::string& key) const {
  return has(key) && object_[key].is_string() ? object_[key].get<std::string>() : "";
}

json ConfigKeys::list(const std::string& key) const {
  return has(key) && object_[key].is_structured() ? object_[key] : json::array();
}

ConfigKeys ConfigKeys::section(const std::string& key) const {
  return {file_, has(key) && object_[key].is_object() ? object_[key] : json::object()};
}

void ConfigKeys::set_default(const std::string& key, double value) {
  if (!has(key)) object_[key] = value;
}

void ConfigKeys::refuse(const std::string& problem) const {
  throw Error(fmt::format("{}: {}", file_, problem), "use the model's unedited config.json, or give --parameters");
}

}  // namespace gpuwhy::hf_config
