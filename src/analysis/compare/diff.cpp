#include "analysis/compare/diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/timeline/window.hpp"
#include "base/error.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// Shares of the first run's time. Two runs differ by the least even if their steps are perfectly even. The most keeps
// a few erratic steps, which may be the very regression, from hiding a large change.
constexpr double kLeastNoise = 0.005;
constexpr double kMostNoise = 0.2;
// FLOPs per step that differ by more than this factor are no longer the same work.
constexpr double kOtherWork = 1.25;
constexpr double kNotableGaps = 0.1;  // of the whole change
constexpr double kNotableSkew = 0.05;
constexpr std::size_t kFewestPairs = 8;
constexpr double kLeastOfUnpaired = 0.25;  // a few pairs can agree by chance

// The GPUs of one report that take part in the comparison.
struct Run {
  std::vector<const GpuReport*> gpus;
  Basis basis = Basis::kernel_time;
  std::string inputs;
};

Basis basis_of(const GpuReport& gpu) {
  return gpu.steps() > 0 ? Basis::step : gpu.timeline ? Basis::window : Basis::kernel_time;
}

Run run_of(const Report& report, Warnings& warnings) {
  Run run{.inputs = report.inputs.empty() ? "the input" : report.inputs.front()};
  if (report.inputs.size() > 1) run.inputs += fmt::format(" and {} more", report.inputs.size() - 1);
  const auto timed = [](const GpuReport& gpu) { return gpu.ledger && gpu.ledger->total() > 0; };
  for (const GpuReport& gpu : report.gpus) {
    if (timed(gpu)) run.basis = std::min(run.basis, basis_of(gpu));
  }
  for (const GpuReport& gpu : report.gpus) {
    if (timed(gpu) && basis_of(gpu) == run.basis) run.gpus.push_back(&gpu);
  }
  if (run.gpus.empty()) {
    throw Error(fmt::format("{} has no kernel times to compare", run.inputs),
                "give two traces or recordings; for a log, use gpuwhy report");
  }
  for (const Warning& warning : report.warnings) warnings.add(warning.id, "{}: {}", run.inputs, warning.text);
  if (const std::size_t left = report.gpus.size() - run.gpus.size(); left > 0) {
    warnings.add(WarningId::unused_data, "{}: left out {} with no {}", run.inputs, format_count(left, "GPU"),
                 run.basis == Basis::step ? "steps" : "timeline");
  }
  return run;
}

void require_same_basis(const Run& before, const Run& after) {
  if (before.basis == after.basis) return;
  const Run& poorer = before.basis > after.basis ? before : after;
  const Run& richer = before.basis > after.basis ? after : before;
  if (poorer.basis == Basis::kernel_time) {
    throw Error(fmt::format("{} has a timeline and {} has only a table of kernels", richer.inputs, poorer.inputs),
                "record both runs in the same way");
  }
  throw Error(fmt::format("{} has steps and {} has none, so their times do not compare", richer.inputs, poorer.inputs),
              "mark the steps in both runs: profiler.step(), gpuwhy.step() or NVTX ranges;\n"
              "if that file is cut off, copy it again");
}

// The ranks of a job move together, so more ranks are not more samples: their variances are averaged.
std::optional<double> step_deviation(const Run& run) {
  double variance = 0;
  for (const GpuReport* gpu : run.gpus) {
    if (gpu->steps() < 2) return std::nullopt;
    double mean = 0, squares = 0;
    for (const Interval& step : gpu->timeline->steps) mean += gpu->per_step(step.length());
    for (const Interval& step : gpu->timeline->steps) squares += (step.length() - mean) * (step.length() - mean);
    variance += squares / (gpu->steps() - 1) / run.gpus.size();
  }
  return std::sqrt(variance);
}

RunSummary summarize(const Run& run) {
  const GpuReport& first = *run.gpus.front();
  RunSummary summary{.inputs = run.inputs,
                     .gpu = first.name,
                     .gpus = run.gpus.size(),
                     .steps = first.steps(),
                     .step_deviation_ns = step_deviation(run),
                     .flops = 0,
                     .unmeasured = first.ledger->unmeasured};
  for (const GpuReport* gpu : run.gpus) {
    summary.steps = std::min(summary.steps, gpu->steps());
    if (!gpu->work.flops) summary.flops.reset();
    if (summary.flops) *summary.flops += gpu->per_step(*gpu->work.flops) / run.gpus.size();
    std::erase_if(summary.unmeasured, [&](Line line) { return (*gpu->ledger)[line] > 0; });
  }
  return summary;
}

// Adds one run's times to its `side` of every change.
void add_run(const Run& run, double Change::*side, Diff& diff, std::map<std::string_view, KernelChange>& kernels) {
  for (const GpuReport* gpu : run.gpus) {
    const auto part = [&](double amount) { return gpu->per_step(amount) / run.gpus.size(); };
    diff.time_ns.*side += part(gpu->ledger->total());
    for (std::size_t line = 0; line < kLineCount; ++line) diff.ledger_ns[line].*side += part(gpu->ledger->ns[line]);
    for (const KernelRow& row : gpu->kernels) {
      if (!row.time_ns) continue;
      KernelChange& kernel = kernels[row.name];
      if (kernel.short_name.empty()) kernel = {row.name, row.short_name, row.category, row.op};
      kernel.calls.*side += part(row.calls);
      kernel.time_ns.*side += part(*row.time_ns);
    }
  }
}

template <typename Row>
std::vector<Row> largest_change_first(std::map<std::string_view, Row> by_name) {
  std::vector<Row> rows;
  rows.reserve(by_name.size());
  for (auto& entry : by_name) rows.push_back(std::move(entry.second));
  std::ranges::stable_sort(
      rows, [](const Row& a, const Row& b) { return std::abs(a.time_ns.delta()) > std::abs(b.time_ns.delta()); });
  return rows;
}

std::vector<CategoryChange> categories_of(const std::vector<KernelChange>& kernels) {
  std::map<std::string_view, CategoryChange> categories;
  for (const KernelChange& kernel : kernels) {
    CategoryChange& category = categories[name_of(kernel.category)];
    category.category = kernel.category;
    category.time_ns.before += kernel.time_ns.before;
    category.time_ns.after += kernel.time_ns.after;
  }
  return largest_change_first(std::move(categories));
}

// Twice the standard error of the difference of the means. A run of one step borrows the other's deviation.
std::optional<double> measured_noise(const RunSummary& a, const RunSummary& b) {
  if (!a.step_deviation_ns && !b.step_deviation_ns) return std::nullopt;
  const auto error = [](const RunSummary& run, const RunSummary& other) {
    return (run.step_deviation_ns ? *run.step_deviation_ns : *other.step_deviation_ns) / std::sqrt(run.steps);
  };
  return 2 * std::hypot(error(a, b), error(b, a));
}

// Steps that are uneven in the same way in both runs, as under gradient accumulation, compare one by one.
std::optional<double> paired_noise(const std::vector<Interval>& before, const std::vector<Interval>& after) {
  if (before.size() != after.size() || before.size() < kFewestPairs) return std::nullopt;
  const auto count = static_cast<double>(before.size());
  const auto change = [&](std::size_t i) { return static_cast<double>(after[i].length() - before[i].length()); };
  double mean = 0, squares = 0;
  for (std::size_t i = 0; i < before.size(); ++i) mean += change(i) / count;
  for (std::size_t i = 0; i < before.size(); ++i) squares += std::pow(change(i) - mean, 2);
  return 2 * std::sqrt(squares / (count - 1) / count);
}

void warn_of_what_the_mean_hides(const Run& before, const Run& after, Diff& diff) {
  if (diff.basis != Basis::step || !diff.phases.empty()) return;
  const double usual =
      median_length(after.gpus.front()->timeline->steps) / median_length(before.gpus.front()->timeline->steps) - 1;
  if (usual > kNotableSkew && 1 + usual > (1 + diff.slowdown()) * (1 + kNotableSkew)) {
    diff.warnings.add(WarningId::uncertain_steps,
                      "the median step is {} slower; a few uneven steps hide that from the mean",
                      format_percent(usual));
  }
  const Nanoseconds first = before.gpus.front()->timeline->startup_ns.value_or(0);
  const Nanoseconds second = after.gpus.front()->timeline->startup_ns.value_or(0);
  if (static_cast<double>(std::abs(second - first)) > diff.time_ns.before) {
    diff.warnings.add(WarningId::unused_data, "start-up is left out of the comparison: {}, then {}",
                      format_duration(first), format_duration(second));
  }
}

// A mean step is no measure where the mix of steps may differ.
double noise_of_phases(const Diff& diff) {
  double variance = 0;
  for (const PhaseChange& change : diff.phases) variance += std::pow(change.weight * change.ratio() * change.error, 2);
  return 2 * std::sqrt(variance) * diff.time_ns.before;
}

void judge(const Run& before, const Run& after, Diff& diff) {
  std::optional<double> noise = measured_noise(diff.before, diff.after);
  const std::optional<double> paired =
      !noise ? std::nullopt : paired_noise(before.gpus.front()->timeline->steps, after.gpus.front()->timeline->steps);
  // Independent steps give about the same either way, so only a far smaller figure shows a shared pattern.
  if (noise && paired && 2 * *paired < *noise) noise = std::max(*paired, kLeastOfUnpaired * *noise);
  if (noise && !diff.phases.empty()) noise = noise_of_phases(diff);
  const double delta_ns = diff.phases.empty() ? diff.time_ns.delta() : diff.slowdown() * diff.time_ns.before;
  diff.noise_ns = std::clamp(noise.value_or(0), kLeastNoise * diff.time_ns.before, kMostNoise * diff.time_ns.before);
  if (std::abs(delta_ns) > diff.noise_ns) {
    diff.verdict = delta_ns < 0 ? Diff::Verdict::faster : Diff::Verdict::slower;
  }
  if (diff.basis != Basis::step) {
    diff.warnings.add(WarningId::uncertain_steps,
                      "neither run has steps, so the noise is unknown and both must cover the same work");
  } else if (!noise) {
    diff.warnings.add(WarningId::uncertain_steps, "with one step in a run, the noise is unknown; record several");
  } else if (*noise > diff.noise_ns && *noise > std::abs(delta_ns)) {
    diff.warnings.add(WarningId::uncertain_steps,
                      "the steps are so uneven that the change is uncertain by {}; record more steps",
                      format_duration(*noise));
  }
}

void warn_of_unlike_runs(const Run& before, const Run& after, Diff& diff) {
  const RunSummary &a = diff.before, &b = diff.after;
  const auto warn = [&](std::string_view what, std::string_view first, std::string_view second) {
    if (first != second)
      diff.warnings.add(WarningId::unlike_runs, "the runs differ in {}: {}, then {}", what, first, second);
  };
  warn("GPU", a.gpu, b.gpu);
  warn("the number of GPUs", format_count(a.gpus), format_count(b.gpus));
  const auto marks = [](const Run& run) { return name_of(*run.gpus.front()->timeline->step_source); };
  if (diff.basis == Basis::step) warn("what marks their steps", marks(before), marks(after));
  const auto unknown = [&](double Change::*side) { return diff[Line::unknown].*side / diff.time_ns.*side; };
  if (std::abs(unknown(&Change::before) - unknown(&Change::after)) > 0.25) {
    diff.warnings.add(WarningId::unlike_runs,
                      "far more is known of one run's kernels, so time moves between the ledger's lines for "
                      "that reason alone; record both runs in the same way");
  } else if (!diff.phases.empty()) {
    if (std::abs(diff.time_ns.after / diff.time_ns.before / (1 + diff.slowdown()) - 1) > kNotableSkew) {
      diff.warnings.add(WarningId::unlike_runs,
                        "the runs differ in their mix of steps, which also moves every figure that is per step");
    }
  } else if (a.flops && b.flops && std::max(*a.flops, *b.flops) > kOtherWork * std::min(*a.flops, *b.flops)) {
    warn("their counted work", format_number(*a.flops / 1e9) + " GFLOP", format_number(*b.flops / 1e9) + " GFLOP");
  }
}

void warn_of_profiler(const Report& before, const Report& after, Diff& diff) {
  const auto suspect = [](const Report& report) {
    return std::ranges::any_of(report.findings, [](const Finding& finding) { return finding.maybe_profiler; });
  };
  const double gaps = std::abs(diff[Line::launch_gaps].delta());
  const bool matters = diff.verdict != Diff::Verdict::noise && gaps > kNotableGaps * std::abs(diff.time_ns.delta());
  if (!matters || !(suspect(before) || suspect(after))) return;
  diff.warnings.add(WarningId::tracer_overhead,
                    "launch gaps moved by {}, which may be the profiler's doing; time both runs without it",
                    format_duration(gaps));
}

}  // namespace

double Diff::slowdown() const {
  if (phases.empty()) return time_ns.delta() / time_ns.before;
  double ratio = 0;
  for (const PhaseChange& change : phases) ratio += change.weight * change.ratio();
  return ratio - 1;
}

Diff diff_reports(const Report& before, const Report& after) {
  Diff diff;
  const Run first = run_of(before, diff.warnings);
  const Run second = run_of(after, diff.warnings);
  require_same_basis(first, second);
  diff.basis = first.basis;
  diff.before = summarize(first);
  diff.after = summarize(second);

  std::map<std::string_view, KernelChange> kernels;
  add_run(first, &Change::before, diff, kernels);
  add_run(second, &Change::after, diff, kernels);
  diff.kernels = largest_change_first(std::move(kernels));
  diff.categories = categories_of(diff.kernels);
  diff.sites = site_changes(first.gpus, second.gpus);
  diff.phases = phase_changes(*first.gpus.front(), *second.gpus.front());
  diff.plan = plan_outcome(before, after);
  diff.findings = finding_changes(before, after, diff);
  judge(first, second, diff);
  warn_of_what_the_mean_hides(first, second, diff);
  warn_of_unlike_runs(first, second, diff);
  warn_of_profiler(before, after, diff);
  return diff;
}

}  // namespace gpuwhy
