#include "analysis/job/job.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// The runs of numbers below `size` that `present` lacks: "2", "4-7".
std::vector<std::string> runs_missing(std::set<int> present, int size) {
  present.insert(size);
  std::vector<std::string> runs;
  int next = 0;
  for (const int rank : present) {
    if (rank > next) runs.push_back(rank - 1 == next ? std::to_string(next) : fmt::format("{}-{}", next, rank - 1));
    if (rank == size) break;
    next = rank + 1;
  }
  return runs;
}

}  // namespace

Warnings gaps_in_job(std::span<const Recording> recordings) {
  std::set<std::string> jobs;
  std::set<int> ranks;
  int size = 0;
  for (const Recording& recording : recordings) {
    if (recording.kind != SourceKind::run || !recording.world_size) continue;
    if (!recording.job.empty()) jobs.insert(recording.job);
    size = std::max(size, *recording.world_size);
    for (const Gpu& gpu : recording.gpus) {
      if (gpu.rank >= 0) ranks.insert(*gpu.rank);
    }
  }
  if (jobs.size() > 1) {
    return {{{WarningId::incomplete_job,
              fmt::format("The recordings are of different jobs: {}. Give each job a folder of its own.",
                          join({jobs.begin(), jobs.end()}, ", "))}}};
  }
  const std::vector<std::string> missing = runs_missing(ranks, size);
  if (missing.empty() || ranks.empty()) return {};
  const bool one = missing.size() == 1 && !contains(missing[0], "-");
  return {{{WarningId::incomplete_job,
            fmt::format(
                "{} {} of {} {} missing. For the whole job, give gpuwhy report a folder with every node's recording.",
                one ? "Rank" : "Ranks", join(missing, ", "), size, one ? "is" : "are")}}};
}

}  // namespace gpuwhy
