#include "import/config/recipe.hpp"

#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {

std::vector<NamedAction> read_recipe(const std::string& path) {
  using nlohmann::json;
  constexpr std::size_t kLargestRecipe = 1'000'000;
  constexpr int kDeepestRecipe = 8;
  const auto refusal = [&](const std::string& why) {
    return Error(fmt::format("{} is not a recipe: {}", path, why), "make one: gpuwhy try -o FILE -- COMMAND");
  };
  const auto limit_depth = [&](int depth, json::parse_event_t, json&) {
    if (depth > kDeepestRecipe) throw refusal(fmt::format("it nests deeper than {} levels", kDeepestRecipe));
    return true;
  };
  json root;
  try {
    root = json::parse(decode_text(path, read_file(path, kLargestRecipe)), limit_depth);
  } catch (const json::exception& error) {
    const std::string_view what = error.what();
    throw refusal(fmt::format("it is not JSON ({})", shorten(what.substr(what.find(' ') + 1), 160)));
  }
  const json version = root.is_object() ? root.value(kRecipeKey, json()) : json();
  if (!version.is_number_integer() || version < 1) throw refusal(fmt::format("it has no \"{}\" version", kRecipeKey));
  if (version > kRecipeVersion) {
    throw Error(fmt::format("{} has version {}, and this gpuwhy reads up to {}", path, version.dump(), kRecipeVersion),
                "upgrade gpuwhy, or run gpuwhy try again");
  }
  if (!root["actions"].is_array()) throw refusal("it has no list of \"actions\"");

  std::vector<NamedAction> actions;
  for (json& entry : root["actions"]) {
    if (!entry.is_object() || !entry["action"].is_string()) throw refusal("an entry has no name under \"action\"");
    NamedAction action{entry["action"]};
    const std::string name = shorten(action.name, 60);
    const json parameters = entry["parameters"];
    if (entry.size() > 2) throw refusal(fmt::format("{} has more than \"action\" and \"parameters\"", name));
    if (!parameters.is_null() && !parameters.is_object()) throw refusal(name + "'s parameters are no object");
    if (std::ranges::count(actions, action.name, &NamedAction::name) > 0) throw refusal(name + " is in it twice");
    for (const auto& [key, value] : parameters.items()) {
      if (value.is_number_integer()) {
        action.parameters[key] = value.get<std::int64_t>();
      } else {
        action.parameters[key] = value.is_string() ? value.get<std::string>() : value.dump();
      }
    }
    actions.push_back(std::move(action));
  }
  return actions;
}

}  // namespace gpuwhy
