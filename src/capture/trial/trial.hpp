// One run of the user's program under a keeper: timed by its agents, then traced if that is wanted, then ended.
#pragma once

#include <functional>

#include "base/descriptor.hpp"
#include "capture/trial/agent_settings.hpp"
#include "model/units.hpp"

namespace gpuwhy::trial {

enum class Tracing : std::uint8_t { never, after_timing, instead_of_timing };

struct TrialOptions {
  std::vector<std::string> command;
  AgentSettings agent;
  Tracing tracing = Tracing::never;
  Nanoseconds timed_by = 0;  // deadlines, in steady time
  Nanoseconds traced_by = 0;
  std::function<std::int64_t(const RankRun&)> more_steps;
  std::function<bool(const ProgramRun&)> wants_trace;
  // Called while the recording exists. It is not `whole` if the program ended first.
  std::function<void(const ProgramRun&, const std::string& recording, bool whole)> traced;
};

// Holds back the signals that ask gpuwhy to end, for good, so that it can still give its results.
class Interruption {
 public:
  Interruption();

  int descriptor() const { return signals_.get(); }
  bool came() const;

 private:
  Descriptor signals_;
};

// No process and no file of the trial is left when this returns. Throws Error if no trial can run on this host.
ProgramRun run_trial(const TrialOptions& options, const Interruption& interruption);

}  // namespace gpuwhy::trial
