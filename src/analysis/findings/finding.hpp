// A finding is one cause of lost time on one GPU, with the actions that would win that time back and the places in the
// program that it comes from. The findings of a timeline claim disjoint time, so savings of the same basis add up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/action.hpp"
#include "analysis/findings/causes.hpp"
#include "analysis/findings/program.hpp"
#include "analysis/timeline/ledger.hpp"
#include "model/site.hpp"

namespace gpuwhy {

inline constexpr double kSmallestSaving = 0.03;  // a finding that saves less is dropped

// What a saving is a share of.
GPUWHY_NAMED_ENUM(SavingBasis, window,
                  kernel_time,  // of an input without a timeline
                  logged_time,  // of all the GPUs with telemetry
                  per_token,    // the time for each token or sample: a step does more work, and gets no shorter
                  per_sample);

// An estimate and its range.
struct Saving {
  double share = 0;
  double low = 0;
  double high = 0;
  SavingBasis basis = SavingBasis::window;
};

struct Advice {
  Action action;
  bool alternative = false;      // to be done in the place of the one before it
  std::optional<Saving> saving;  // its part of the finding's; unknown where the estimate is not of this action
};

struct Finding {
  Cause cause{};
  std::vector<Advice> actions;  // at least one
  Program program;
  std::vector<Site> sites;  // that of `where` first, then most time first
  Site library_site;        // the line of a library that the first of them led to, if any
  Saving saving;
  std::string summary;
  std::string where;  // "aten::mm [16384,768]x[768,50257]", or a kernel's short name
  std::string caveat;
  Evidence evidence = Evidence::derived;
  bool maybe_profiler = false;       // the profiler itself may have caused it, so it ranks last
  bool risk = false;                 // warns of a failure rather than lost time, so it is kept whatever its saving
  std::size_t gpu = 0;               // into Report::gpus: the GPU that the text describes
  std::vector<std::size_t> kernels;  // into that GPU's kernels, most time first
  Ledger claimed;                    // the lines of that GPU that the saving is drawn from

  void advise(const Action& action) { actions.push_back({action}); }
  void or_else(const Action& action) { actions.push_back({action, true}); }
};

// All its actions, in words.
std::string fix_of(const Finding& finding);
// "model.py(41): forward"; empty if the input has no stacks.
std::string source_of(const Finding& finding);
std::string source_of(const Site& site);

}  // namespace gpuwhy
