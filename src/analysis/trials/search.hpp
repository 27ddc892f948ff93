// Decides which trial comes next, and what each has shown. It starts no process and reads no clock itself.
#pragma once

#include <functional>

#include "analysis/trials/tryout.hpp"

namespace gpuwhy {

struct SearchOptions {
  std::optional<std::vector<ActionId>> only;
  bool keep_precision = false;
  double budget_s = 600;
  std::int64_t cores = 1;
};

enum class Purpose : std::uint8_t { baseline, noise, trial, repeat, plan, other_seeds, drift };

struct RunOrder {
  Purpose purpose{};
  std::vector<Action> actions;
  bool calls_are_steps = false;
  double timed_by_s = 0;  // deadlines, since the search began
  double traced_by_s = 0;
  std::optional<double> step_ns;                      // if it is known already
  std::function<bool(const ProgramRun&)> wants_plan;  // asked once it is timed
};

struct RunResult {
  ProgramRun run;
  std::optional<Report> report;
};

class Testbed {
 public:
  virtual ~Testbed() = default;

  virtual RunResult run(const RunOrder& order) = 0;
  virtual bool can_plan() const = 0;
  virtual double seconds() const = 0;
  virtual bool interrupted() const = 0;
  virtual void judged(const Trial& /*trial*/) {}
};

// Throws Error if the program cannot be timed as it is.
Tryout search(const SearchOptions& options, Testbed& testbed);

}  // namespace gpuwhy
