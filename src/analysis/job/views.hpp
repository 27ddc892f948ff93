// Two views of one job: a timeline without counters, such as a PyTorch trace, takes them from an input that has them.
#pragma once

#include <optional>
#include <span>

#include "analysis/account/account.hpp"

namespace gpuwhy {

struct ViewMatch {
  std::optional<OtherView> view;
  Warnings warnings;  // why the counters of another input do not fit
};

bool has_counters(const Account& account);

// Finds the view of an open account's GPU among closed ones that have counters. Kernels are matched by name, geometry
// and length, and GPUs by model, by the kernels that they share and by rank.
ViewMatch find_other_view(const Account& timeline, std::span<const Account* const> others);

}  // namespace gpuwhy
