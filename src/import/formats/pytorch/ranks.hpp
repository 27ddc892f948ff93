// Which host process drives which GPU. In a merged trace every rank counts its correlation ids from 1, so an id alone
// does not say.
#pragma once

#include <optional>
#include <vector>

#include "import/formats/pytorch/collector.hpp"

namespace gpuwhy::pytorch {

// A merging tool adds this to every pid for each rank. Linux's own pids stay under 2^22.
inline constexpr std::int64_t kPidsPerRank = 100'000'000;

struct Ownership {
  std::size_t hosts = 0;
  std::vector<Index> host_of_thread;
  std::vector<Index> host_of_track;  // kNone for a rank whose host side is missing
  std::vector<std::optional<int>> rank_of_track;
  std::int64_t contested_events = 0;  // whose id is also used by a process that was given no GPU
};

Ownership find_owners(const Collected& trace);

}  // namespace gpuwhy::pytorch
