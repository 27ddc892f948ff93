// The stretch of a timeline that the ledger accounts for: whole steps where they are known. docs/ledger.md has the
// rules.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/timeline/iterations.hpp"
#include "model/counters.hpp"

namespace gpuwhy {

enum class StepSource : std::uint8_t {
  profiler_steps,
  marked_ranges,
  repeating_kernels,
  optimizer_steps,
  named_range,
  engine_steps,
  generated_tokens
};
std::string_view name_of(StepSource source);

struct Window {
  std::vector<Interval> parts;  // in order and apart; several only where recording paused
  std::vector<Interval> steps;  // they tile the parts; empty if steps are not known
  std::optional<StepSource> step_source;
  std::vector<Iteration> iterations;  // in order; only for a language model that serves or generates
  Nanoseconds startup_ns = 0;         // from the first event to the window, where that was start-up or compilation
  Interval steady;  // from start-up to the end, with any labelled steps: its kernels ran as those of the window do
  bool labelled = false;  // it holds work that labelling slowed, for want of enough other work

  // The engine that announced the steps, also where `--range` narrowed them.
  Engine engine() const { return iterations.empty() ? Engine::none : iterations[0].batch.engine; }
  bool is_served() const { return engine() != Engine::none; }
  Nanoseconds length() const;
  Nanoseconds overlap(Interval time) const;
  // The step in which `time` falls; 0 without steps.
  std::size_t step_at(Nanoseconds time) const;
};

// The timeline must have events.
Window find_window(const Timeline& timeline);

// The part of a window in which the ranges of this name did their work, each as one step. A name also stands for those
// that continue it with '#'. Throws Error if there are none.
Window narrow_to_range(const Timeline& timeline, const Window& window, std::string_view name);

// Steps in order, with those that touch made one.
std::vector<Interval> parts_of(const std::vector<Interval>& steps);

// For one step or more.
double median_length(std::span<const Interval> steps);

// Steps from ranges that the host marked, given in order. A step ends when its range and its GPU work both have.
std::vector<Interval> steps_from_marks(const Timeline& timeline, const Stretch& stretch,
                                       const std::vector<Interval>& marks);
// What lies between the ends of the optimizer's steps on the host, as marks for that.
std::vector<Interval> optimizer_marks(const Timeline& timeline);
// Steps from a kernel sequence that repeats.
std::vector<Interval> steps_from_repeats(const Timeline& timeline, const Stretch& stretch);

// The period of the samples, looked for from `shortest_ns` to `longest_ns`. Nothing unless they clearly repeat.
std::optional<double> period_of(std::span<const CounterSample> samples, double shortest_ns, double longest_ns);

}  // namespace gpuwhy
