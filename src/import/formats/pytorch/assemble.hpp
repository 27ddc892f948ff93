// The steps from the collected events to a Recording. `assemble` takes them in turn.
#pragma once

#include <optional>
#include <vector>

#include "import/formats/pytorch/collector.hpp"
#include "import/formats/pytorch/metadata.hpp"

namespace gpuwhy::pytorch {

// Gives each GPU its device, rank and host, and each of its events the call that launched it.
Recording assemble(Collected trace, const Header& header);

// A merging tool adds this to every pid for each rank. Linux's own pids stay under 2^22.
inline constexpr std::int64_t kPidsPerRank = 100'000'000;

struct Ownership {
  std::size_t hosts = 0;
  std::vector<Index> host_of_thread;
  std::vector<Index> host_of_track;  // kNone for a rank whose host side is missing
  std::vector<std::optional<int>> rank_of_track;
  std::int64_t contested_events = 0;  // whose id is also used by a process that was given no GPU
};

// Which host process drives which GPU. In a merged trace every rank counts its correlation ids from 1, so an id alone
// does not say.
Ownership find_owners(const Collected& trace);

// On ROCm, Kineto copies a launch's sizes in whatever unit its API uses. This makes every grid count workgroups.
void normalize_rocm_grids(Recording& recording);

// Limits Gpu::traced to the longest stretch in which no work is seen to be missing, and drops the marks of steps that
// are not whole, so that lost kernels do not pass for idle time. The events must still be in the file's order.
void keep_to_whole_stretch(Recording& recording);

}  // namespace gpuwhy::pytorch
