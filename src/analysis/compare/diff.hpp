// What changed between two runs. Every time is per step and per GPU, so runs of different lengths compare.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

struct Change {
  double before = 0;
  double after = 0;

  double delta() const { return after - before; }
};

// What the two runs have in common to be compared by.
GPUWHY_NAMED_ENUM(Basis, step, window, kernel_time);

struct RunSummary {
  std::string inputs;
  std::string gpu;
  std::size_t gpus = 0;
  std::size_t steps = 0;
  std::optional<double> step_deviation_ns;  // needs two steps
  std::optional<double> flops;
  std::vector<Line> unmeasured;
};

struct KernelChange {
  std::string name;
  std::string short_name;
  Category category = Category::unknown;
  std::string op;
  Change calls;
  Change time_ns;
};

struct CategoryChange {
  Category category = Category::unknown;
  Change time_ns;
};

// A line of the user's, or a library's module under one.
struct SiteChange {
  std::string name;
  Site site;  // as the second run has it, if it does
  Change time_ns;
  Change idle_ns;

  Change total_ns() const { return {time_ns.before + idle_ns.before, time_ns.after + idle_ns.after}; }
};

// The steps of a language model in one phase.
struct PhaseChange {
  Phase phase = Phase::decode;
  Change batch;          // the mean
  bool by_token = true;  // or else by request, where the tokens are not known
  Change each_ns;
  double weight = 0;  // its share of the first run's time in all of these
  double error = 0;   // the standard error of `ratio`, as a share of it

  double ratio() const { return each_ns.after / each_ns.before; }
};

// All the findings of one cause.
struct FindingChange {
  enum class Status : std::uint8_t { gone, smaller, remains, appeared };

  Cause cause{};
  Status status = Status::remains;
  std::string summary;  // of the first run, unless it remains or appeared
  std::string fix;
  Change saving_ns;  // as predicted in each run
  double predicted_low_ns = 0;
  double predicted_high_ns = 0;
  std::optional<double> real_saving_ns;  // an estimate, for one that is gone or smaller

  bool fixed() const { return status == Status::gone || status == Status::smaller; }
};

// An entry of the first run's plan.
struct PlanChange {
  PlanEntry entry;
  std::optional<Saving> again;  // in the second run's plan, as a share of that run; empty if it is no longer offered
};

struct PlanOutcome {
  std::vector<PlanChange> changes;
  std::optional<Saving> predicted;  // of those that are no longer offered
};

struct Diff {
  enum class Verdict : std::uint8_t { faster, slower, noise };

  RunSummary before;
  RunSummary after;
  Basis basis = Basis::step;
  Change time_ns;
  double noise_ns = 0;  // a change up to this is noise
  Verdict verdict = Verdict::noise;
  std::array<Change, kLineCount> ledger_ns;
  std::vector<CategoryChange> categories;  // largest change first, as are the kernels
  std::vector<KernelChange> kernels;
  std::vector<SiteChange> sites;    // likewise; empty unless both runs have stacks
  std::vector<PhaseChange> phases;  // most time first; empty unless the steps of both runs are a language model's
  PlanOutcome plan;
  std::vector<FindingChange> findings;  // by status
  Warnings warnings;

  const Change& operator[](Line line) const { return ledger_ns[static_cast<std::size_t>(line)]; }
  // 0.05 is 5% more time: for a step or, with phases, for the first run's tokens.
  double slowdown() const;
  bool slower_by_more_than(double share) const { return verdict == Verdict::slower && slowdown() > share; }
};

// Throws Error if the two have no common basis.
Diff diff_reports(const Report& before, const Report& after);

std::vector<SiteChange> site_changes(std::span<const GpuReport* const> before, std::span<const GpuReport* const> after);

std::vector<PhaseChange> phase_changes(const GpuReport& before, const GpuReport& after);

PlanOutcome plan_outcome(const Report& before, const Report& after);

// Pairs the findings of two runs, and works out what each fix really saved. `diff` has its times, ledger and kernels.
std::vector<FindingChange> finding_changes(const Report& before, const Report& after, const Diff& diff);

}  // namespace gpuwhy
