#include "import/formats/run/startup.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"
#include "model/frameworks/engines.hpp"
#include "model/frameworks/pytorch.hpp"
#include "model/metric_range.hpp"
#include "record/convert.hpp"

namespace gpuwhy::run_import {
namespace {

constexpr Nanoseconds kForever = std::numeric_limits<Nanoseconds>::max();
constexpr double kSettledMemory = 0.9;                  // of the level that it later keeps
constexpr Nanoseconds kLongestLoading = 900 * kSecond;  // memory that is taken later is the job's own doing
constexpr int kLeastRepeats = 3;
constexpr double kMostRareShare = 0.02;
// Kernels that never come back are start-up only if they took this little beside the work that follows.
constexpr double kMostOneOffShare = 0.25;

struct KernelRun {
  Interval time;
  NameId name = 0;
  std::array<std::uint32_t, 3> grid{};
};

// The windows of all processes that were open together.
struct Stretch {
  Interval time;
  bool requested = false;
  std::vector<KernelRun> kernels;         // by start
  std::vector<Nanoseconds> graph_builds;  // when CUDA graphs were instantiated
  std::vector<Nanoseconds> optimizer_steps;
  std::vector<Nanoseconds> engine_steps;
};

void add_window(const TracedWindow& window, const StringPool& names, Stretch& stretch) {
  stretch.time.end = std::max(stretch.time.end, window.closed.value_or(kForever));
  stretch.requested |= window.requested;
  for (const record::KernelOrCopy& work : window.work) {
    if (work.kind != EventKind::kernel) continue;
    stretch.kernels.push_back(
        {{work.start.ns, work.start.ns + static_cast<Nanoseconds>(work.duration)}, work.name, work.grid});
  }
  for (const record::Mark& mark : window.marks) {
    if (mark.begins && pytorch::is_optimizer_step(names[mark.name])) stretch.optimizer_steps.push_back(mark.time.ns);
    if (mark.begins && batch_named(names[mark.name])) stretch.engine_steps.push_back(mark.time.ns);
  }
  for (const record::Call& call : window.calls) {
    if (contains(names[call.name], "GraphInstantiate")) stretch.graph_builds.push_back(call.start.ns);
  }
}

std::vector<Stretch> stretches_with_kernels(const Contents& contents) {
  std::vector<Stretch> stretches;
  for (const TracedWindow& window : contents.windows) {
    if (stretches.empty() || window.opened >= stretches.back().time.end) {
      stretches.push_back({{window.opened, window.opened}});
    }
    add_window(window, contents.recording.names, stretches.back());
  }
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.kernels.empty(); });
  for (Stretch& stretch : stretches) {
    std::ranges::sort(stretch.graph_builds);
    std::ranges::sort(stretch.optimizer_steps);
    std::ranges::sort(stretch.engine_steps);
    std::ranges::sort(stretch.kernels,
                      [](const KernelRun& a, const KernelRun& b) { return a.time.start < b.time.start; });
  }
  return stretches;
}

// A server takes its memory as it loads weights and sizes its caches, and then keeps it.
Nanoseconds memory_settled(const Contents& contents, Nanoseconds last_work) {
  const Nanoseconds until = std::min(last_work, contents.start.time.ns + kLongestLoading);
  std::unordered_set<std::uint32_t> used;
  for (const TracedWindow& window : contents.windows) {
    for (const record::KernelOrCopy& work : window.work) used.insert(work.gpu);
  }
  std::map<std::uint32_t, std::vector<std::pair<Nanoseconds, double>>> by_gpu;
  for (const record::Telemetry& telemetry : contents.readings) {
    const Reading reading = record::reading_of(telemetry);
    const std::optional<double> bytes = reading[Metric::memory_used_bytes];
    if (!bytes || !plausible(Metric::memory_used_bytes, *bytes)) continue;
    if (!used.contains(telemetry.gpu) || !reading.time || *reading.time > until) continue;
    by_gpu[telemetry.gpu].emplace_back(*reading.time, *bytes);
  }
  Nanoseconds settled = 0;
  for (const auto& [gpu, levels] : by_gpu) {
    const double enough = kSettledMemory * levels.back().second;
    const auto first = std::ranges::find_if(levels, [&](auto level) { return level.second >= enough; });
    if (first != levels.begin() && first != levels.end()) settled = std::max(settled, first->first);
  }
  return settled;
}

// How often each kernel ran from some time to another, and for how long.
class Repeats {
 public:
  Repeats(std::span<const KernelRun> runs, Interval stretch) {
    for (const KernelRun& run : runs) {
      if (run.time.start < stretch.start || run.time.start >= stretch.end) continue;
      Tally& tally = by_name_[run.name];
      ++tally.runs;
      tally.time_ns += static_cast<double>(std::max<Nanoseconds>(run.time.length(), 1));
    }
  }

  double busy_ns() const {
    return time_of([](NameId, int) { return true; });
  }
  double time_absent_from(const Repeats& other) const {
    return time_of([&](NameId name, int) { return !other.by_name_.contains(name); });
  }
  bool steady() const {
    return busy_ns() > 0 &&
           time_of([](NameId, int runs) { return runs < kLeastRepeats; }) <= kMostRareShare * busy_ns();
  }

 private:
  struct Tally {
    int runs = 0;
    double time_ns = 0;
  };

  double time_of(const std::function<bool(NameId name, int runs)>& wanted) const {
    double total = 0;
    for (const auto& [name, tally] : by_name_) total += wanted(name, tally.runs) ? tally.time_ns : 0;
    return total;
  }

  std::unordered_map<NameId, Tally> by_name_;
};

// When the last graph of the start-up was built. A program that builds the same graphs again and again, up to the end,
// does so as part of its work.
std::optional<Nanoseconds> graphs_built(const Stretch& stretch) {
  constexpr std::ptrdiff_t kLeastRebuilds = 4;
  constexpr Nanoseconds kMostPeriodsAfter = 3;
  const std::vector<Nanoseconds>& builds = stretch.graph_builds;
  if (builds.empty()) return std::nullopt;
  std::set<std::pair<NameId, std::array<std::uint32_t, 3>>> kinds;
  Nanoseconds last_new = 0;
  for (const KernelRun& run : stretch.kernels) {
    if (kinds.emplace(run.name, run.grid).second) last_new = run.time.start;
  }
  const auto again = std::ranges::upper_bound(builds, last_new);
  const std::ptrdiff_t rebuilds = builds.end() - again;
  if (rebuilds < kLeastRebuilds) return builds.back();
  const Nanoseconds period = (builds.back() - *again) / (rebuilds - 1);
  return stretch.kernels.back().time.start - builds.back() <= kMostPeriodsAfter * period ? *again : builds.back();
}

// Where shapes depend on the data, a library picks a new kernel now and then for good. So once training is under way,
// new kernels that take little time are no sign of warming up.
Nanoseconds news_count_until(const Stretch& stretch) {
  constexpr std::size_t kWarmSteps = 3;
  constexpr double kMostNewShare = 0.05;
  if (stretch.optimizer_steps.size() <= kWarmSteps) return kForever;
  const Nanoseconds warm = stretch.optimizer_steps[kWarmSteps];
  const Repeats early(stretch.kernels, {0, warm}), later(stretch.kernels, {warm, kForever});
  return later.time_absent_from(early) <= kMostNewShare * later.busy_ns() ? warm : kForever;
}

// Where steady work begins in this stretch, given the names that ran before it.
std::optional<Nanoseconds> steady_from(const Stretch& stretch, std::unordered_set<std::uint32_t>& seen) {
  std::optional<Nanoseconds> last_new;
  const Nanoseconds until = news_count_until(stretch);
  for (const KernelRun& run : stretch.kernels) {
    if (seen.insert(run.name).second && run.time.start < until) last_new = run.time.start;
  }
  const std::optional<Nanoseconds> built = graphs_built(stretch);
  const Nanoseconds from = std::max(stretch.time.start, built.value_or(0));
  // Once its graphs are built, an engine serves. Its first prefill and each new batch size bring new kernels.
  if (const auto step = std::ranges::lower_bound(stretch.engine_steps, from); step != stretch.engine_steps.end())
    return *step;
  if (last_new && *last_new > from) {
    const Repeats head(stretch.kernels, {from, *last_new});
    const Repeats tail(stretch.kernels, {*last_new + 1, kForever});
    // Otherwise the program goes through phases, and the earlier ones are as much its work as the last.
    const bool head_is_warm_up = head.time_absent_from(tail) <= kMostOneOffShare * tail.busy_ns();
    if (head.busy_ns() > 0 && head_is_warm_up && tail.steady()) return *last_new + 1;
  }
  if (built && !Repeats(stretch.kernels, {from, kForever}).steady()) return std::nullopt;
  return from;
}

}  // namespace

std::optional<Nanoseconds> end_of_startup(const Contents& contents) {
  const std::vector<Stretch> stretches = stretches_with_kernels(contents);
  if (stretches.empty()) return std::nullopt;
  const Nanoseconds settled = memory_settled(contents, stretches.back().kernels.back().time.start);
  std::unordered_set<std::uint32_t> seen;
  Nanoseconds end = stretches.back().time.start;
  for (const Stretch& stretch : stretches) {
    const std::optional<Nanoseconds> from = stretch.requested ? stretch.time.start : steady_from(stretch, seen);
    if (from && (stretch.requested || stretch.time.end > settled)) {
      end = *from;
      break;
    }
  }
  return end > stretches.front().kernels.front().time.start ? std::optional(end) : std::nullopt;
}

}  // namespace gpuwhy::run_import
