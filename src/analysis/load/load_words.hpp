// Each command's words for a judgement. Scripts and dashboards match on them.
#pragma once

#include <cstddef>

#include "analysis/load/judge.hpp"

namespace gpuwhy {

// Of `top` and `serve`: where to look.
GPUWHY_NAMED_ENUM(LoadVerdict, idle, falsely_busy, starved, memory_bound, no_tensor_cores, inefficient, throttled,
                  shared, healthy, unknown);
inline constexpr std::size_t kLoadVerdictCount = 10;
LoadVerdict verdict_of(const Judgement& judgement);

// Of `report`: whether the GPU is well used. The last two come from errors, and outrank the rest.
GPUWHY_NAMED_ENUM(UseState, unknown, idle, underused, busy, unsaturated, inefficient, throttled, healthy, overloaded,
                  faulty);
UseState state_of(const Judgement& judgement);

// Of `serve` and `fleet`: what a second of a GPU is charged as. Every second is in exactly one of these.
GPUWHY_NAMED_ENUM(Usage, unallocated,
                  idle,  // though allocated
                  falsely_busy, low_tensor, active,
                  unmeasured  // no counter says how well it was used, or nothing says whether it was allocated
);
inline constexpr std::size_t kUsageCount = 6;
inline constexpr double kLowTensorBelow = 0.1;
Usage usage_of(const Judgement& judgement);  // of a GPU or MIG instance that somebody holds

}  // namespace gpuwhy
