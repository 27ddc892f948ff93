#include <algorithm>

#include "import/formats/pytorch/assemble.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr std::int64_t kMaxRanks = 1'000'000;
constexpr std::size_t kSampledEvents = 256;

// A process that made runtime calls.
struct Launcher {
  std::int64_t process = 0;
  LaunchIndex launches;
  Index host = kNone;
};

class OwnerSearch {
 public:
  explicit OwnerSearch(const Collected& trace) : trace_(trace) {
    offset_pids_ = std::ranges::any_of(trace.tracks, [](const Track& track) { return track.process >= kPidsPerRank; });
    find_launchers();
  }

  Ownership run() {
    Ownership owners;
    for (const Track& track : trace_.tracks) {
      Launcher* launcher = launcher_of(track);
      if (launcher != nullptr && launcher->host == kNone) launcher->host = static_cast<Index>(owners.hosts++);
      owners.host_of_track.push_back(launcher != nullptr ? launcher->host : kNone);
      const std::optional<int> rank = rank_of(track.process);
      owners.rank_of_track.push_back(rank || launcher == nullptr ? rank : rank_of(launcher->process));
    }
    if (owners.hosts == 0 && !trace_.threads.empty()) {
      owners.hosts = 1;
      if (trace_.tracks.size() == 1 || !owners.rank_of_track.front())
        owners.host_of_track.assign(trace_.tracks.size(), 0);
    }
    for (const Thread& thread : trace_.threads) owners.host_of_thread.push_back(host_of(thread.process));
    owners.contested_events = count_contested(owners);
    return owners;
  }

 private:
  void find_launchers() {
    std::map<std::int64_t, std::size_t> positions;
    for (const HostCall& call : trace_.host.calls) {
      const std::int64_t process = trace_.threads[call.thread].process;
      if (positions.try_emplace(process, launchers_.size()).second) launchers_.push_back({.process = process});
    }
    if (launchers_.size() == 1) return;
    for (Index i = 0; i < trace_.launches.size(); ++i) {
      if (trace_.launches[i].correlation == kNoCorrelation) continue;
      const std::int64_t process = trace_.threads[trace_.host.calls[i].thread].process;
      launchers_[positions[process]].launches.add(trace_.launches[i].correlation, i);
    }
    for (Launcher& launcher : launchers_) launcher.launches.seal();
  }

  std::optional<int> rank_of(std::int64_t process) const {
    if (const auto named = trace_.ranks.find(process); named != trace_.ranks.end()) return named->second;
    if (!offset_pids_ || process < 0 || process / kPidsPerRank > kMaxRanks) return std::nullopt;
    return static_cast<int>(process / kPidsPerRank);
  }

  static std::size_t sampled_matches(const Track& track, const Launcher& launcher) {
    const std::size_t stride = track.correlations.size() / kSampledEvents + 1;
    std::size_t matches = 0;
    for (std::size_t i = 0; i < track.correlations.size(); i += stride) {
      matches += launcher.launches.contains(track.correlations[i]) ? 1 : 0;
    }
    return matches;
  }

  // Ranks decide where they are known, then ids. Among processes that fit as well, GPUs and processes pair off in the
  // order in which they appear.
  Launcher* launcher_of(const Track& track) {
    const std::optional<int> rank = rank_of(track.process);
    std::vector<std::pair<Launcher*, std::size_t>> candidates;
    std::size_t most = 0;
    for (Launcher& launcher : launchers_) {
      const std::optional<int> other = rank_of(launcher.process);
      if (rank && other && rank != other) continue;
      most = std::max(most, candidates.emplace_back(&launcher, sampled_matches(track, launcher)).second);
    }
    std::erase_if(candidates, [&](const auto& candidate) { return 2 * candidate.second < most; });
    for (const auto& candidate : candidates) {
      if (candidate.first->host == kNone) return candidate.first;
    }
    return candidates.empty() ? nullptr : candidates.front().first;
  }

  // A process with no GPU of its own, such as a data loader, joins its rank.
  Index host_of(std::int64_t process) const {
    Index host = 0;
    for (const Launcher& launcher : launchers_) {
      if (launcher.host == kNone) continue;
      if (launcher.process == process) return launcher.host;
      if (rank_of(process) && rank_of(process) == rank_of(launcher.process)) host = launcher.host;
    }
    return host;
  }

  std::int64_t count_contested(const Ownership& owners) const {
    std::int64_t contested = 0;
    for (std::size_t i = 0; i < trace_.tracks.size(); ++i) {
      std::vector<const Launcher*> rivals;
      for (const Launcher& launcher : launchers_) {
        if (host_of(launcher.process) == owners.host_of_track[i]) rivals.push_back(&launcher);
      }
      if (rivals.size() < 2) continue;
      for (const std::int64_t id : trace_.tracks[i].correlations) {
        const auto uses = [&](const Launcher* rival) { return rival->launches.contains(id); };
        contested += std::ranges::count_if(rivals, uses) > 1 ? 1 : 0;
      }
    }
    return contested;
  }

  const Collected& trace_;
  bool offset_pids_ = false;
  std::vector<Launcher> launchers_;  // in order of appearance
};

}  // namespace

Ownership find_owners(const Collected& trace) { return OwnerSearch(trace).run(); }

}  // namespace gpuwhy::pytorch
