// The automatic actions, as `try`, a recipe and the agent name them.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/findings/action.hpp"
#include "model/trial.hpp"

namespace gpuwhy {

// Throws Error, which lists the automatic ones.
ActionId automatic_action(std::string_view name);

NamedAction named(const Action& action);
std::vector<NamedAction> named(const std::vector<Action>& actions);
// Throws Error unless it is an automatic action with just the parameters that it takes.
Action checked(const NamedAction& action);

// Whether the program's start then waits for a compiler.
bool compiles(ActionId id);

}  // namespace gpuwhy
