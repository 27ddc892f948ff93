// Steps from the kernels alone. Some kind of kernel runs once a step, or a fixed few times, so the rarest kind that
// recurs at even distances marks the steps. Counting kernels between marks tolerates streams that interleave freely.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "analysis/timeline/window.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostCandidates = 24;
constexpr std::size_t kMostCallsPerStep = 4;
constexpr double kLengthTolerance = 0.05;
constexpr double kLeastCoverage = 0.5;
constexpr double kMostForeign = 0.04;  // of the kernels between two occurrences

// The kernels of a stretch, each as a small number that stands for its name and geometry.
struct Sequence {
  std::vector<Index> positions;  // in the timeline
  std::vector<Index> kinds;
  std::vector<std::vector<Index>> occurrences;  // by kind
};

Sequence sequence_of(const Timeline& timeline, const Stretch& stretch, bool by_geometry) {
  Sequence sequence;
  std::unordered_map<std::uint64_t, Index> numbers;
  std::unordered_set<Index> launches;
  for (Index i = stretch.first; i < stretch.last; ++i) {
    const GpuEvent& event = timeline[i];
    if (event.kind != EventKind::kernel) continue;
    // The kernel that opens a graph is a kind of its own, or a graph of identical layers would make a step of each.
    const bool opens_graph = event.in_graph && event.launch != kNone && launches.insert(event.launch).second;
    const std::uint64_t key =
        std::uint64_t{opens_graph} << 63 | std::uint64_t{event.name} << 32 | (by_geometry ? event.geometry : 0);
    const auto [entry, fresh] = numbers.try_emplace(key, numbers.size());
    if (fresh) sequence.occurrences.emplace_back();
    sequence.occurrences[entry->second].push_back(static_cast<Index>(sequence.kinds.size()));
    sequence.kinds.push_back(entry->second);
    sequence.positions.push_back(i);
  }
  return sequence;
}

// The longest run of every `stride`th occurrence in which the distances agree.
std::vector<Index> even_run(const std::vector<Index>& occurrences, std::size_t stride) {
  std::vector<Index> best;
  std::vector<Index> run;
  for (std::size_t i = 0; i < occurrences.size(); i += stride) {
    if (run.size() >= 2) {
      const double usual = run[1] - run[0];
      if (std::abs(occurrences[i] - run.back() - usual) > kLengthTolerance * usual) {
        const Index last = run.back();
        if (best.empty() || run.back() - run.front() > best.back() - best.front()) best.swap(run);
        run = {last};
      }
    }
    run.push_back(occurrences[i]);
  }
  return best.empty() || run.back() - run.front() > best.back() - best.front() ? run : best;
}

// How many kernels in [first, last) are of kinds that the period lacks.
Index foreign_in(const Sequence& sequence, const std::vector<bool>& in_period, std::size_t first, std::size_t last) {
  Index count = 0;
  for (std::size_t i = first; i < last; ++i) count += in_period[sequence.kinds[i]] ? 0 : 1;
  return count;
}

// The places in the sequence where steps begin, and then where the last one ends; empty if `marks` are no steps.
std::vector<Index> boundaries_from(const Sequence& sequence, std::vector<Index> marks, std::size_t stride,
                                   bool may_have_startup) {
  const auto size = static_cast<Index>(sequence.kinds.size());
  if (marks.size() < 3 || marks.back() - marks.front() < kLeastCoverage * size) return {};
  const Index period = marks[1] - marks[0];
  std::vector<bool> in_period(sequence.occurrences.size());
  for (Index i = marks[0]; i < marks[2]; ++i) in_period[sequence.kinds[i]] = true;
  if (std::ranges::count(in_period, true) < 2) return {};

  // A model's layers repeat too, but other kernels come before and after them.
  const Index foreign_head = foreign_in(sequence, in_period, 0, marks.front());
  const Index foreign = foreign_head + foreign_in(sequence, in_period, marks.front(), size);
  if (!may_have_startup && foreign * stride > kMostForeign * period) return {};

  // A trace that begins and ends with whole steps keeps them all.
  if (!may_have_startup && foreign_head == 0 && marks.front() < period) {
    const Index shift = marks.front();
    for (Index& mark : marks) mark -= shift;
    if (size - marks.back() >= period) marks.push_back(marks.back() + period);
  }
  return marks;
}

std::vector<Index> find_boundaries(const Sequence& sequence, bool may_have_startup) {
  // Kinds that run equally often tell the same story, so two of each count are enough.
  std::map<std::size_t, std::vector<Index>> by_count;
  for (Index kind = 0; kind < sequence.occurrences.size(); ++kind) {
    const std::size_t count = sequence.occurrences[kind].size();
    if (count < 3) continue;
    if (by_count[count].size() == 2) by_count[count].pop_back();
    by_count[count].push_back(kind);
  }
  std::size_t tried = 0;
  for (const auto& [count, kinds] : by_count) {
    for (const Index kind : kinds) {
      for (std::size_t stride = 1; stride <= kMostCallsPerStep; ++stride) {
        auto boundaries =
            boundaries_from(sequence, even_run(sequence.occurrences[kind], stride), stride, may_have_startup);
        if (!boundaries.empty()) return boundaries;
      }
    }
    if (++tried == kMostCandidates) break;
  }
  return {};
}

// Where shapes depend on the data, a rare kind can recur evenly by chance, and span several steps. An optimizer's
// kernels come in one burst a step, whatever the data.
std::vector<Index> optimizer_boundaries(const Timeline& timeline, const Sequence& sequence, bool may_have_startup) {
  constexpr Index kLongestBreak = 16;  // clipping the gradients takes a few other kernels
  std::vector<Index> ends;
  for (Index i = 0; i < sequence.positions.size(); ++i) {
    const NameId name = timeline[sequence.positions[i]].name;
    if (timeline.class_of(name).category != Category::optimizer || pytorch::is_foreach_copy(timeline.name(name)))
      continue;
    if (!ends.empty() && i - ends.back() <= kLongestBreak) ends.pop_back();
    ends.push_back(i + 1);
  }
  return ends.empty() ? ends : boundaries_from(sequence, even_run(ends, 1), 1, may_have_startup);
}

}  // namespace

std::vector<Interval> steps_from_repeats(const Timeline& timeline, const Stretch& stretch) {
  // A profiler is started on purpose around the part of interest; a whole run begins with its start-up.
  const bool may_have_startup = timeline.recording().kind == SourceKind::run;
  // Grids change from step to step where sequence lengths do.
  for (const bool by_geometry : {true, false}) {
    const Sequence sequence = sequence_of(timeline, stretch, by_geometry);
    std::vector<Index> boundaries = find_boundaries(sequence, may_have_startup);
    const std::vector<Index> finer = optimizer_boundaries(timeline, sequence, may_have_startup);
    const auto period = [](const std::vector<Index>& places) { return places[1] - places[0]; };
    if (!finer.empty() && (boundaries.empty() || 2 * period(boundaries) > 3 * period(finer))) boundaries = finer;
    const auto time_at = [&](Index place) {
      return place < sequence.positions.size() ? timeline[sequence.positions[place]].start
                                               : timeline[sequence.positions.back()].end;
    };
    std::vector<Interval> steps;
    for (std::size_t i = 1; i < boundaries.size(); ++i) {
      steps.push_back({time_at(boundaries[i - 1]), time_at(boundaries[i])});
    }
    if (!steps.empty()) return steps;
  }
  return {};
}

}  // namespace gpuwhy
