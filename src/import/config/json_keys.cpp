#include "import/config/json_keys.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

namespace gpuwhy {

std::set<std::string, std::less<>> top_level_keys(const std::string& path) {
  using Event = nlohmann::json::parse_event_t;
  std::set<std::string, std::less<>> keys;
  const auto keep_only_keys = [&](int depth, Event event, nlohmann::json& parsed) {
    if (depth == 1 && event == Event::key) keys.insert(parsed.get<std::string>());
    return depth == 0;
  };
  if (!nlohmann::json::parse(std::ifstream(path), keep_only_keys, /*allow_exceptions=*/false).is_object()) keys.clear();
  return keys;
}

}  // namespace gpuwhy
