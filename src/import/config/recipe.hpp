// A recipe is what `gpuwhy try` kept: names of actions with their parameters, and never code.
#pragma once

#include <string>
#include <vector>

#include "model/trial.hpp"

namespace gpuwhy {

// Checks its form, but not what the names mean. Throws Error.
std::vector<NamedAction> read_recipe(const std::string& path);

}  // namespace gpuwhy
