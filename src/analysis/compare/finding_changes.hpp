#pragma once

#include "analysis/compare/diff.hpp"

namespace gpuwhy {

// Pairs the findings of two runs, and works out what each fix really saved. `diff` has its times, ledger and kernels.
std::vector<FindingChange> finding_changes(const Report& before, const Report& after, const Diff& diff);

}  // namespace gpuwhy
