#pragma once

#include <optional>

#include "analysis/account/account.hpp"
#include "analysis/findings/action.hpp"

namespace gpuwhy {

// From the largest batch that an engine decodes in a graph, if any, to the largest that it decodes without one.
// Nothing if every decode step is a graph.
std::optional<Resize> uncaptured_batches(const Account& account);

}  // namespace gpuwhy
