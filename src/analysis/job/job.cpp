#include "analysis/job/job.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "analysis/job/views.hpp"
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

// Whether the recordings that gpuwhy run made on several nodes add up to one whole job.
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

// Timelines from two inputs that hold the same place in a job are two runs.
void warn_of_separate_runs(Job& job) {
  std::map<std::tuple<std::optional<int>, std::string, std::optional<int>>, const Recording*> places;
  for (const Account& account : job.gpus) {
    if (!account.has_timeline()) continue;
    const Gpu& gpu = account.timeline.gpu();
    const Recording* later = &account.timeline.recording();
    const Recording* earlier =
        places
            .try_emplace({gpu.rank, gpu.rank ? "" : gpu.device.host, gpu.rank ? std::nullopt : gpu.device.index}, later)
            .first->second;
    if (earlier == later) continue;
    job.warnings.add(
        WarningId::unlike_runs,
        "The inputs are separate runs, and each finding is of one of them. To compare two: gpuwhy diff {} {}",
        earlier->path, later->path);
    return;
  }
}

// A rank that `gpuwhy run` did not sample is another GPU, not another view of a sampled one.
bool takes_counters(const Account& account) {
  return account.has_timeline() && account.timeline.recording().kind != SourceKind::run;
}

}  // namespace

std::size_t Job::input_of(const Account& account) const { return inputs.at(&account.timeline.recording()); }

Job job_of(std::span<const Recording> recordings, const AccountOptions& options) {
  Job job{.recordings = join_cycles(recordings), .warnings = gaps_in_job(recordings)};
  for (const auto& [recording, input] : job.recordings.sources) {
    job.inputs[recording] = input;
    for (const Gpu& gpu : recording->gpus) job.gpus.push_back(open_account(*recording, gpu, options));
  }
  const auto rank = [](const Account& account) {
    return account.timeline.gpu().rank.value_or(std::numeric_limits<int>::max());
  };
  std::ranges::stable_sort(job.gpus, [&](const auto& a, const auto& b) { return rank(a) < rank(b); });

  std::vector<const Account*> others;
  for (Account& account : job.gpus) {
    if (!takes_counters(account)) others.push_back(&(account = close_account(std::move(account), {}, options)));
  }
  std::erase_if(others, [](const Account* other) { return !has_counters(*other); });
  // A timeline that takes another view's counters stands for that view too.
  std::set<const Gpu*> joined;
  for (Account& account : job.gpus) {
    if (!takes_counters(account)) continue;
    const ViewMatch match = find_other_view(account, others);
    job.warnings.append(match.warnings);
    if (match.view) joined.insert(match.view->gpu);
    account = close_account(std::move(account), match.view, options);
  }
  std::erase_if(job.gpus, [&](const Account& account) { return joined.contains(&account.timeline.gpu()); });

  job.ranks = compare_ranks(job.gpus);
  if (job.ranks.typical) {
    job.gpus[*job.ranks.typical].peers = job.ranks.peers;
  } else {
    warn_of_separate_runs(job);
  }
  return job;
}

}  // namespace gpuwhy
