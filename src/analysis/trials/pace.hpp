// How long a step takes, from the steps that an agent timed, and how many of them are enough.
#pragma once

#include "model/trial.hpp"

namespace gpuwhy {

inline constexpr std::int64_t kFewestTimedSteps = 3;

struct StepTime {
  double ns = 0;
  double error = 0;  // its standard error, as a share of it
};

// The median of five stretches' means. Means, since a loader's workers deliver in bursts; their median, since a stretch
// may hold an evaluation, a checkpoint or a recompilation.
std::optional<StepTime> step_time(const RankRun& run);
// That of the slowest rank.
std::optional<StepTime> step_time(const ProgramRun& run);

// How many more steps to time before asking again; 0 if there are enough.
std::int64_t more_steps(const RankRun& run);

}  // namespace gpuwhy
