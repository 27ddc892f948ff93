#include "analysis/trials/switches.hpp"

#include "analysis/findings/catalogue.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kMostWorkers = 1024;

}  // namespace

ActionId automatic_action(std::string_view name) {
  const Program any{.framework = Framework::pytorch, .libraries = {Library::transformers}};
  std::vector<std::string> names;
  bool takes_an_edit = false;
  for (ActionId id{}; id != ActionId::count; id = static_cast<ActionId>(static_cast<int>(id) + 1)) {
    const bool automatic = is_automatic({id}, any);
    if (automatic && name == name_of(id)) return id;
    if (automatic) names.emplace_back(name_of(id));
    takes_an_edit = takes_an_edit || name == name_of(id);
  }
  throw Error(takes_an_edit ? fmt::format("{} takes an edit, so gpuwhy cannot apply it", name)
                            : fmt::format("unknown action \"{}\"", shorten(name, 60)),
              "the automatic actions are " + join(names, ", "));
}

NamedAction named(const Action& action) {
  NamedAction result{std::string(name_of(action.id))};
  if (const auto* dtype = std::get_if<Dtype>(&action.parameters))
    result.parameters["dtype"] = std::string(name_of(*dtype));
  if (const auto* workers = std::get_if<Resize>(&action.parameters)) result.parameters["to"] = workers->to;
  return result;
}

std::vector<NamedAction> named(const std::vector<Action>& actions) {
  std::vector<NamedAction> all;
  all.reserve(actions.size());
  for (const Action& action : actions) all.push_back(named(action));
  return all;
}

Action checked(const NamedAction& action) {
  const ActionId id = automatic_action(action.name);
  std::vector<Action> possible{{id}};
  std::string wanted = "no parameters";
  if (id == ActionId::autocast) {
    possible = {{id, Dtype::bfloat16}, {id, Dtype::float16}};
    wanted = R"(one parameter: "dtype", which is "bfloat16" or "float16")";
  } else if (id == ActionId::loader_workers) {
    const auto to = action.parameters.find("to");
    const auto* count = to == action.parameters.end() ? nullptr : std::get_if<std::int64_t>(&to->second);
    possible = {{id, Resize{.to = std::clamp<std::int64_t>(count != nullptr ? *count : 1, 1, kMostWorkers)}}};
    wanted = fmt::format(R"(one parameter: "to", a whole number from 1 to {})", kMostWorkers);
  }
  for (const Action& one : possible) {
    if (named(one).parameters == action.parameters) return one;
  }
  throw Error(fmt::format("{} has the wrong parameters", action.name), "it takes " + wanted);
}

bool compiles(ActionId id) {
  return id == ActionId::compile || id == ActionId::cuda_graphs || id == ActionId::static_cache;
}

}  // namespace gpuwhy
