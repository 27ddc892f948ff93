#pragma once

#include <span>

#include "analysis/where/where.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

// For the flame graph: the largest nodes, up to `most`. The time of the others stays in their parents.
void write_stacks(JsonWriter& json, std::span<const StackNode> nodes, std::size_t most);

}  // namespace gpuwhy
