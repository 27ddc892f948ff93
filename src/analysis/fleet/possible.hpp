// Which values a fleet's queries can truly give.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/fleet/queries.hpp"
#include "model/prometheus.hpp"

namespace gpuwhy {

// Each removes the impossible samples, and returns how many they were.
// `gpus` is unknown if the server's list of them may be short.
std::int64_t drop_impossible_usage(std::vector<PromSample>& samples, const FleetSlice& slice,
                                   std::optional<std::size_t> gpus);
std::int64_t drop_impossible_health(std::vector<PromSample>& samples, const FleetSlice& slice);

}  // namespace gpuwhy
