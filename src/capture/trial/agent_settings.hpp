// How the agent in src/agent gets into a program's Python, and what it is to do there.
#pragma once

#include "capture/run/child.hpp"
#include "model/trial.hpp"

namespace gpuwhy::trial {

struct AgentSettings {
  std::vector<NamedAction> actions;
  bool other_seeds = false;      // from the first batch or call of a model on
  bool calls_are_steps = false;  // even if the program has an optimizer
};

// Without a socket to report to, the agent only applies the actions. Throws Error if it is not installed.
run::Variables agent_variables(const AgentSettings& settings, const std::string& socket = {});

}  // namespace gpuwhy::trial
