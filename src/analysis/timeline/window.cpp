#include "analysis/timeline/window.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

// A leading step this many times longer than the usual one was warming up or compiling.
constexpr double kStartupRatio = 3;
constexpr double kSureStartupRatio = 10;  // more than a loader's burst usually makes of a step

std::vector<Stretch> stretches_of(const Timeline& timeline) {
  constexpr Nanoseconds kFar = std::numeric_limits<Nanoseconds>::max();
  std::vector<Stretch> stretches;
  Index position = 0;
  for (const Interval& time : timeline.gpu().traced) {
    while (position < timeline.size() && timeline[position].start < time.start) ++position;
    const Index first = position;
    while (position < timeline.size() && timeline[position].start < time.end) ++position;
    if (position > first) stretches.push_back({first, position, time});
  }
  if (stretches.empty()) stretches.push_back({0, timeline.size(), {-kFar, kFar}});
  return stretches;
}

// "step", "Iteration 12", "train_step#3", "step[decode]": what people call the range around one step.
bool names_a_step(std::string_view name) {
  constexpr std::array<std::string_view, 8> kWords{"step",       "iter",          "iteration",  "batch",
                                                   "train_step", "training_step", "train step", "train_iter"};
  name = name.substr(0, name.find('['));
  const std::string word = lower(name.substr(0, name.find_last_not_of("0123456789 _#:=-") + 1));
  return std::ranges::find(kWords, word) != kWords.end();
}

// In order, leaving out any that overlaps the one before it.
std::vector<Interval> marks_of(const Timeline& timeline, RangeKind kind) {
  std::vector<Interval> found;
  for (const HostRange& range : timeline.host().timed_ranges()) {
    if (range.kind != kind || (kind != RangeKind::step && !names_a_step(timeline.name(range.name)))) continue;
    found.push_back({range.start, range.end});
  }
  std::ranges::sort(found, [](Interval a, Interval b) { return a.start < b.start; });
  std::vector<Interval> marks;
  for (const Interval& mark : found) {
    const bool overlaps = !marks.empty() && mark.start + mark.length() / 2 < marks.back().end;
    if (!overlaps) marks.push_back(mark);
  }
  return marks;
}

// People also call a range "step" or "batch" that wraps only the optimizer or the loader.
bool hold_most_launches(const Timeline& timeline, const std::vector<Interval>& marks) {
  Index inside = 0;
  for (Index i = 0; i < timeline.size() && !marks.empty(); ++i) {
    const Nanoseconds issued = timeline.issued_at(timeline[i]);
    const auto mark = std::ranges::partition_point(marks, [&](Interval m) { return m.end < issued; });
    if (mark != marks.end() && mark->start <= issued) ++inside;
  }
  return 2 * inside > timeline.size();
}

// A slice of one pass through a model repeats too. Its layers then each have a range once, not once in every repeat.
bool repeats_are_layers(const Timeline& timeline, std::size_t repeats) {
  std::vector<std::size_t> uses(timeline.recording().names.size());
  for (const HostRange& range : timeline.host().timed_ranges()) ++uses[range.name];
  std::size_t layers = 0;
  for (NameId name = 0; name < uses.size(); ++name) {
    if (uses[name] == 1 && pytorch::is_layer(timeline.name(name))) ++layers;
  }
  return layers >= std::max<std::size_t>(repeats, 3);
}

template <typename Finder>
std::vector<Interval> steps_in(const std::vector<Stretch>& stretches, Finder&& find) {
  std::vector<Interval> steps;
  for (const Stretch& stretch : stretches) {
    for (const Interval& step : find(stretch)) {
      if (step.length() > 0 && (steps.empty() || step.start >= steps.back().end)) steps.push_back(step);
    }
  }
  return steps;
}

void find_steps(const Timeline& timeline, const std::vector<Stretch>& stretches, Window& window) {
  const bool profiled = timeline.recording().kind == SourceKind::profiler_trace;
  for (const RangeKind kind : {RangeKind::step, RangeKind::annotation}) {
    const std::vector<Interval> marks = marks_of(timeline, kind);
    if (kind == RangeKind::annotation && !hold_most_launches(timeline, marks)) continue;
    window.steps = steps_in(stretches, [&](const Stretch& at) { return steps_from_marks(timeline, at, marks); });
    if (window.steps.empty()) continue;
    window.step_source = kind == RangeKind::step && profiled ? StepSource::profiler_steps : StepSource::marked_ranges;
    return;
  }
  if (!timeline.gpu().cut_off) {  // what repeats in a fragment may be its layers
    window.steps = steps_in(stretches, [&](const Stretch& at) { return steps_from_repeats(timeline, at); });
    if (!window.steps.empty() && repeats_are_layers(timeline, window.steps.size())) window.steps.clear();
    if (!window.steps.empty()) window.step_source = StepSource::repeating_kernels;
  }
  const std::vector<Interval> marks = optimizer_marks(timeline);
  if (!hold_most_launches(timeline, marks)) return;
  std::vector<Interval> steps =
      steps_in(stretches, [&](const Stretch& at) { return steps_from_marks(timeline, at, marks); });
  // The optimizer does not show where a short trace's first step began, so repeats that agree with it say more.
  constexpr double kAgreement = 0.25;
  if (steps.empty() || (profiled && !window.steps.empty() &&
                        std::abs(median_length(window.steps) / median_length(steps) - 1) < kAgreement)) {
    return;
  }
  window.steps = std::move(steps);
  window.step_source = StepSource::optimizer_steps;
}

// An engine's own ranges outrank all other marks. Returns whether it has any that hold work.
bool find_engine_steps(const Timeline& timeline, const std::vector<Stretch>& stretches, Window& window) {
  const std::vector<Iteration> announced = announced_iterations(timeline);
  std::vector<Interval> marks(announced.size());
  std::ranges::transform(announced, marks.begin(), &Iteration::issued);
  window.steps = steps_in(stretches, [&](const Stretch& at) { return steps_from_marks(timeline, at, marks); });
  window.iterations = placed_in(timeline, announced, window.steps);
  if (!window.steps.empty()) window.step_source = StepSource::engine_steps;
  return !window.steps.empty();
}

bool reads_prompts(const Iteration& iteration) { return iteration.batch.phase != Phase::decode; }

// Kernels repeat from token to token, so steps that were found by them may leave every prefill out.
void find_generated_steps(const Timeline& timeline, const std::vector<Stretch>& stretches, Window& window) {
  window.iterations = generated_iterations(timeline, stretches);
  if (window.step_source.value_or(StepSource::repeating_kernels) != StepSource::repeating_kernels) return;
  const Window found{.parts = parts_of(window.steps)};
  const auto is_held = [&](const Iteration& each) {
    return reads_prompts(each) && 2 * found.overlap(each.time) > each.time.length();
  };
  if (std::ranges::none_of(window.iterations, reads_prompts) || std::ranges::any_of(window.iterations, is_held)) return;
  window.steps.resize(window.iterations.size());
  std::ranges::transform(window.iterations, window.steps.begin(), &Iteration::time);
  window.step_source = StepSource::generated_tokens;
}

bool holds_prefill(const Window& window, Interval step) {
  auto at = std::ranges::partition_point(window.iterations, [&](auto& each) { return each.time.end <= step.start; });
  for (; at != window.iterations.end() && at->time.start < step.end; ++at) {
    const Nanoseconds inside = std::min(step.end, at->time.end) - std::max(step.start, at->time.start);
    if (reads_prompts(*at) && 2 * inside > at->time.length()) return true;
  }
  return false;
}

bool overlaps(const std::vector<Interval>& stretches, Interval time) {
  const auto next = std::ranges::partition_point(stretches, [&](Interval each) { return each.end <= time.start; });
  return next != stretches.end() && next->start < time.end;
}

// Returns whether too few steps were timed to do without the labelled ones. A labelled prefill stays if none was timed.
bool drop_labelled_steps(const std::vector<Interval>& labelled, Window& window) {
  constexpr std::size_t kFewest = 2;
  std::vector<Interval>& steps = window.steps;
  const auto is_timed = [&](Interval step) { return !overlaps(labelled, step); };
  const auto timed = static_cast<std::size_t>(std::ranges::count_if(steps, is_timed));
  if (timed < kFewest) return timed < steps.size();
  const bool has_prefill =
      std::ranges::any_of(steps, [&](Interval s) { return is_timed(s) && holds_prefill(window, s); });
  std::erase_if(steps, [&](Interval step) { return !is_timed(step) && (has_prefill || !holds_prefill(window, step)); });
  return false;
}

// Without steps, what was labelled may be unlike the rest, and so is left out only where it is the lesser part.
bool drop_labelled_parts(const std::vector<Interval>& labelled, Window& window) {
  Window timed;
  for (Interval part : window.parts) {
    for (const Interval& stretch : labelled) {
      if (stretch.end <= part.start || stretch.start >= part.end) continue;
      if (stretch.start > part.start) timed.parts.push_back({part.start, stretch.start});
      part.start = stretch.end;
    }
    if (part.length() > 0) timed.parts.push_back(part);
  }
  if (timed.length() == window.length()) return false;
  if (2 * timed.length() < window.length()) return true;
  window.parts = std::move(timed.parts);
  return false;
}

bool mostly_idle(const Timeline& timeline, Interval step) {
  Nanoseconds busy = 0;
  for (Index i = 0; i < timeline.size() && timeline[i].start < step.end; ++i) {
    if (timeline[i].start >= step.start) busy += timeline[i].end - timeline[i].start;
  }
  return 2 * busy < step.length();
}

// Returns whether any was dropped. Where half the steps or more warm up, the median is one of them, and only their
// idle time beside the later steps tells.
bool drop_startup(const Timeline& timeline, Window& window) {
  std::vector<Interval>& steps = window.steps;
  if (steps.size() < 2 || window.step_source == StepSource::engine_steps) return false;
  // A prefill is long by its nature, unless the other steps have one too.
  const auto prefills = std::ranges::count_if(steps, [&](Interval step) { return holds_prefill(window, step); });
  const bool prefills_stand_out = 2 * prefills <= std::ssize(steps);
  const double usual = median_length(steps);
  const double later = median_length(std::span(steps).subspan(steps.size() / 2));
  const auto settled = std::ranges::find_if(steps, [&](Interval step) {
    const auto length = static_cast<double>(step.length());
    if (prefills_stand_out && holds_prefill(window, step)) return true;
    return length <= kStartupRatio * usual && (length <= kSureStartupRatio * later || !mostly_idle(timeline, step));
  });
  const bool any = settled != steps.begin();
  steps.erase(steps.begin(), settled);
  return any;
}

// A trace of an engine begins amid some step, which may be a long prefill. It has fewer kernels than a whole one.
bool ends_earlier_step(const Timeline& timeline, const Window& window) {
  Index before = 0, inside = 0;
  for (Index i = 0; i < timeline.size() && timeline[i].start < window.steps[0].end; ++i)
    ++(timeline[i].start < window.steps[0].start ? before : inside);
  return window.step_source == StepSource::engine_steps && before <= 2 * inside;
}

// One that the window cuts would count a whole step's tokens for a part of its time.
void keep_iterations_inside(Window& window) {
  constexpr double kLeastInside = 0.9;
  std::erase_if(window.iterations, [&](const Iteration& each) {
    return static_cast<double>(window.overlap(each.time)) < kLeastInside * static_cast<double>(each.time.length());
  });
}

}  // namespace

std::string_view name_of(StepSource source) {
  constexpr std::string_view kNames[] = {"profiler steps", "marked ranges", "repeating kernels", "optimizer steps",
                                         "named range",    "engine steps",  "generated tokens"};
  return kNames[static_cast<std::size_t>(source)];
}

double median_length(std::span<const Interval> steps) {
  std::vector<double> lengths;
  lengths.reserve(steps.size());
  for (const Interval& step : steps) lengths.push_back(static_cast<double>(step.length()));
  return quantile(std::move(lengths), 0.5);
}

std::vector<Interval> parts_of(const std::vector<Interval>& steps) {
  std::vector<Interval> parts;
  for (const Interval& step : steps) {
    if (parts.empty() || parts.back().end < step.start) parts.push_back(step);
    parts.back().end = step.end;
  }
  return parts;
}

Nanoseconds Window::length() const {
  Nanoseconds total = 0;
  for (const Interval& part : parts) total += part.length();
  return total;
}

Nanoseconds Window::overlap(Interval time) const {
  auto part = std::ranges::partition_point(parts, [&](Interval each) { return each.end < time.start; });
  Nanoseconds inside = 0;
  for (; part != parts.end() && part->start <= time.end; ++part) {
    inside += std::min(part->end, time.end) - std::max(part->start, time.start);
  }
  return inside;
}

std::size_t Window::step_at(Nanoseconds time) const {
  if (steps.empty()) return 0;
  return std::partition_point(steps.begin(), steps.end() - 1, [&](Interval step) { return step.end <= time; }) -
         steps.begin();
}

Window find_window(const Timeline& timeline) {
  const std::vector<Stretch> stretches = stretches_of(timeline);
  Window window;
  if (!find_engine_steps(timeline, stretches, window)) {
    find_steps(timeline, stretches, window);
    find_generated_steps(timeline, stretches, window);
  }
  const bool warmed_up = drop_startup(timeline, window);
  if (!window.steps.empty()) {
    // Less than two steps before the first whole one is just where recording began.
    const Nanoseconds before = window.steps[0].start - timeline[0].start;
    if (warmed_up || (before > 2 * window.steps[0].length() && !ends_earlier_step(timeline, window)))
      window.startup_ns = std::max<Nanoseconds>(before, 0);
    window.steady = {window.steps.front().start, window.steps.back().end};
    window.labelled = drop_labelled_steps(timeline.gpu().labelled, window);
    window.parts = parts_of(window.steps);
    keep_iterations_inside(window);
    return window;
  }
  for (const Stretch& stretch : stretches) {
    Interval part{timeline[stretch.first].start, timeline[stretch.first].end};
    for (Index i = stretch.first; i < stretch.last; ++i) part.end = std::max(part.end, timeline[i].end);
    if (!window.parts.empty()) window.parts.back().end = std::min(window.parts.back().end, part.start);
    window.parts.push_back(part);
  }
  window.steady = {window.parts.front().start, window.parts.back().end};
  window.labelled = drop_labelled_parts(timeline.gpu().labelled, window);
  keep_iterations_inside(window);
  return window;
}

}  // namespace gpuwhy
