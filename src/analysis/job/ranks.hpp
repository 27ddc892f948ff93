// What only several ranks together can show.
#pragma once

#include <optional>
#include <span>

#include "analysis/account/account.hpp"

namespace gpuwhy {

struct Ranks {
  // Both index the accounts.
  std::optional<std::size_t> straggler;
  std::optional<std::size_t> typical;  // of ranks that collectives tie together, the one that speaks for the job
  Peers peers;                         // of the typical rank
};

// Fills each account's traffic, and finds the rank that the others wait for. Ranks leave a collective together, so the
// one that spends least time in collectives arrived last. That needs no common clock.
Ranks compare_ranks(std::span<Account> accounts);

}  // namespace gpuwhy
