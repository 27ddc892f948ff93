#include "analysis/trials/pace.hpp"

#include <numeric>

#include "base/statistics.hpp"
#include "model/units.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kStretches = 5;
constexpr double kPreciseEnough = 0.01;
constexpr double kShortestTiming = 1.0 * kSecond, kUsualTiming = 4.0 * kSecond, kLongestTiming = 20.0 * kSecond;
constexpr double kBetweenReports = 0.25 * kSecond;
// The standard error of a median of five, in median absolute deviations.
constexpr double kErrorPerDeviation = 0.83;

// Batches that workers prepared during the warm-up make the first steps too fast.
std::int64_t steps_to_drain(const RankRun& run) { return 2 * run.prefetched; }

}  // namespace

std::optional<StepTime> step_time(const RankRun& run) {
  const std::int64_t timed = std::ssize(run.step_ns);
  if (timed < kFewestTimedSteps) return std::nullopt;
  const std::int64_t steady = std::max(timed - std::min(steps_to_drain(run), timed / 2), kFewestTimedSteps);
  const std::int64_t stretches = std::min(kStretches, steady);
  std::int64_t length = steady / stretches;
  if (run.workers > 1 && length > run.workers) length -= length % run.workers;
  std::vector<double> means, deviations;
  for (auto end = run.step_ns.end(); std::ssize(means) < stretches; end -= length) {
    means.push_back(std::accumulate(end - length, end, 0.0) / static_cast<double>(length));
  }
  // Stretches shorter than a burst say nothing alone.
  const bool too_short = length < run.workers;
  const double ns = too_short ? std::reduce(means.begin(), means.end()) / std::ssize(means) : quantile(means, 0.5);
  if (!(ns > 0)) return std::nullopt;
  deviations.reserve(means.size());
  for (const double mean : means) deviations.push_back(std::abs(mean - ns));
  return StepTime{ns, kErrorPerDeviation * quantile(deviations, 0.5) / ns};
}

std::optional<StepTime> step_time(const ProgramRun& run) {
  std::optional<StepTime> slowest;
  for (const RankRun& rank : run.ranks) {
    const std::optional<StepTime> time = step_time(rank);
    if (time && (!slowest || time->ns > slowest->ns)) slowest = time;
  }
  return slowest;
}

std::int64_t more_steps(const RankRun& run) {
  const std::optional<StepTime> time = step_time(run);
  const std::int64_t timed = std::ssize(run.step_ns);
  if (!time) return timed == 0 ? kFewestTimedSteps + 1 : 1;
  const double spent = time->ns * static_cast<double>(timed);
  const bool whole = timed >= steps_to_drain(run) + kStretches * std::max<std::int64_t>(run.workers, 1);
  const double wanted = !whole ? kLongestTiming : time->error > kPreciseEnough ? kUsualTiming : kShortestTiming;
  if (spent >= wanted) return 0;
  return static_cast<std::int64_t>(std::clamp(kBetweenReports / time->ns, 1.0, 10.0 * static_cast<double>(timed)));
}

}  // namespace gpuwhy
