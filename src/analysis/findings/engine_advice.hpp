// People who run a serving engine change its flags, and not its code.
#pragma once

#include <optional>
#include <string>

#include "analysis/findings/program.hpp"

namespace gpuwhy {

// False for a change to the code of a model or its loop, if an engine runs that.
bool can_be_made(const Action& action, const Program& program);

// The action in the terms of the program's engine; nothing if it has none, or the usual words serve.
std::optional<std::string> engine_words(const Action& action, const Program& program);

}  // namespace gpuwhy
