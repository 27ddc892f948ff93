// The calls in which the host waits for the GPU.
#pragma once

#include <vector>

#include "analysis/account/account.hpp"

namespace gpuwhy {

inline constexpr double kUsualSyncsPerStep = 2.5;  // for the loss and a metric

struct Sync {
  Interval time;
  Index range = kNone;  // the operator that the user called
  NameId name = 0;
};

// Those that end inside the window, in order and apart.
std::vector<Sync> find_syncs(const Account& account);

// Whether one of them returned in that time.
bool any_returned(const std::vector<Sync>& syncs, Interval time);

}  // namespace gpuwhy
