#include "import/config/hf_config/config_keys.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy::hf_config {
namespace {

using nlohmann::json;

constexpr int kDeepest = 32;
constexpr double kLargestSize = 1e8;
constexpr const char* kWhatToGive = "give the config.json of a Hugging Face model, or --parameters";

ConfigKeys::Scalar scalar_of(const json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  return {};
}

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
  ConfigKeys keys;
  keys.file_ = file;
  const auto store = [&keys](const std::string& name, const json& value) {
    if (value.is_null()) return;
    keys.scalars_[name] = scalar_of(value);
    if (!value.is_structured()) return;
    for (const json& member : value) keys.lists_[name].push_back(scalar_of(member));
  };
  const json document = parse_object(file, bytes);
  for (const auto& item : document.items()) {
    store(item.key(), item.value());
    if (!item.value().is_object()) continue;
    for (const auto& inner : item.value().items()) store(item.key() + '.' + inner.key(), inner.value());
  }
  return keys;
}

bool ConfigKeys::has(const std::string& key) const { return scalars_.contains(key); }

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
  const double* value = std::get_if<double>(&scalars_.at(key));
  if (value == nullptr || *value < 0 || *value > kLargestSize || *value != std::floor(*value)) {
    refuse(fmt::format("{} is not a whole number from 0 to {}", key, format_count(std::llround(kLargestSize))));
  }
  return std::llround(*value);
}

bool ConfigKeys::flag_or(const std::string& key, bool fallback) const {
  if (!has(key)) return fallback;
  const bool* value = std::get_if<bool>(&scalars_.at(key));
  if (value == nullptr) refuse(fmt::format("{} is neither true nor false", key));
  return *value;
}

std::string ConfigKeys::text(const std::string& key) const {
  const std::string* value = has(key) ? std::get_if<std::string>(&scalars_.at(key)) : nullptr;
  return value == nullptr ? "" : *value;
}

std::vector<ConfigKeys::Scalar> ConfigKeys::list(const std::string& key) const {
  const auto found = lists_.find(key);
  return found == lists_.end() ? std::vector<Scalar>{} : found->second;
}

ConfigKeys ConfigKeys::section(const std::string& key) const {
  ConfigKeys inner;
  inner.file_ = file_;
  const std::string prefix = key + '.';
  for (const auto& [name, value] : scalars_) {
    if (name.starts_with(prefix)) inner.scalars_[name.substr(prefix.size())] = value;
  }
  for (const auto& [name, members] : lists_) {
    if (name.starts_with(prefix)) inner.lists_[name.substr(prefix.size())] = members;
  }
  return inner;
}

void ConfigKeys::set_default(const std::string& key, double value) { scalars_.emplace(key, value); }

void ConfigKeys::refuse(const std::string& problem) const {
  throw Error(fmt::format("{}: {}", file_, problem), "use the model's unedited config.json, or give --parameters");
}

}  // namespace gpuwhy::hf_config
