#pragma once

#include "analysis/findings/plan.hpp"
#include "analysis/plan/proposer.hpp"

namespace gpuwhy {

// All of an entry but its saving and its causes.
PlanEntry entry_for(const Scene& scene, const Candidate& change);

}  // namespace gpuwhy
