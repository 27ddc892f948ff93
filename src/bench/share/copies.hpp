// Runs copies of a program side by side, and times their steps only while all of them are running.
#pragma once

#include <functional>

#include "bench/share/process.hpp"
#include "model/bench.hpp"

namespace gpuwhy::bench {

struct CopiesJob {
  Program program;
  // A line of output that contains this ends a step. If it is empty, a step is a whole run, and a copy that ends is
  // started again at once.
  std::string step_text;
  // If not empty, each copy prints a line that starts with this, then waits for a line from us. Setting up next to
  // copies that are already busy would take many times longer.
  std::string ready_text;
  Nanoseconds settle = 0;    // from the moment when all have made a step until timing starts
  Nanoseconds timed = 0;     // at least; it goes on until every copy has made enough steps
  Nanoseconds patience = 0;  // for any one step, or for the first
};

struct CopiesResult {
  ShareRow row;
  std::string announcement;  // the rest of a copy's ready line
};

// Calls `tick` every few milliseconds while timing. No copy is left when it returns. Throws Error if none can start.
CopiesResult run_copies(const CopiesJob& job, int copies, const std::function<void()>& tick);

}  // namespace gpuwhy::bench
