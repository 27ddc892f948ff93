#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpuwhy::hf_config {

// One object of a config.json, with checked access. A null counts as an absent key; a wrong type throws Error.
class ConfigKeys {
 public:
  // Throws Error unless the bytes are a JSON object.
  static ConfigKeys parse(const std::string& file, std::string_view bytes);

  const std::string& file() const { return file_; }
  bool has(const std::string& key) const;
  bool equals(const std::string& key, const nlohmann::json& value) const;  // tells a null from an absent key
  std::vector<std::string> names() const;
  // A size of 1 or more under the first of the keys that is present; the family's versions spell some differently.
  std::int64_t size(const std::vector<std::string>& keys) const;
  // A whole number of 0 or more.
  std::int64_t count_or(const std::string& key, std::int64_t fallback) const;
  bool flag_or(const std::string& key, bool fallback) const;
  std::string text(const std::string& key) const;  // empty if absent
  // The members of a list, or the values of an object.
  nlohmann::json list(const std::string& key) const;
  ConfigKeys section(const std::string& key) const;  // empty unless it is an object
  void set_default(const std::string& key, double value);

  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  ConfigKeys(std::string file, nlohmann::json object) : file_(std::move(file)), object_(std::move(object)) {}

  std::string file_;
  nlohmann::json object_;
};

}  // namespace gpuwhy::hf_config
