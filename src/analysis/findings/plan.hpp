// A plan ranks the changes that a person can make. Each saving is what that change gives if it is the only one, so two
// entries may save the same time, and only the total adds them up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/finding.hpp"

namespace gpuwhy {

struct PlanEntry {
  Action action;
  Program program;
  Saving saving;
  std::string reason;  // what was seen
  std::string caveat;
  Site site;  // where the program uses what is to be changed
  bool whole_model = false;
  std::vector<std::size_t> causes;  // into Report::findings
  std::size_t gpu = 0;
  std::vector<std::size_t> kernels;  // into that GPU's kernels: those that it shortens or removes
};

inline constexpr double kMuchUnjudged = 0.25;

struct Plan {
  std::vector<PlanEntry> entries;  // largest saving first
  std::optional<Saving> total;     // of those entries that shorten the same time as the first
  // What the savings of a timeline are shares of: a step, or else the window, without the tracer's overhead and without
  // pauses that do not recur.
  std::optional<double> length_ns;
  bool overhead_guessed = false;   // the length rests on a usual overhead, for want of a true step time
  std::optional<double> unjudged;  // the share of that length of which too little is known to say what would shorten it
  bool too_short = false;          // to tell start-up from work, so nothing is ranked
};

}  // namespace gpuwhy
