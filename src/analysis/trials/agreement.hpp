// Whether a trial computed what the program computes as it is.
#pragma once

#include <set>
#include <span>

#include "analysis/findings/catalogue.hpp"
#include "model/trial.hpp"

namespace gpuwhy {

GPUWHY_NAMED_ENUM(Likeness, same,
                  similar,  // it drew other random numbers, and differs no more than the program does with other seeds
                  differs, not_compared,
                  too_noisy);  // two runs of the program itself are too far apart

struct Agreement {
  Likeness likeness = Likeness::not_compared;
  Quantity quantity = Quantity::other;  // the one that came nearest to its limit, or went furthest past it
  std::optional<double> difference;     // relative; infinite where a number stopped being finite
  std::optional<double> allowed;
  std::set<Quantity> compared;
};

// `others` are more runs of the program as it is, whose spread is allowed on top of the action's own tolerance.
Agreement agreement(const ProgramRun& trial, const ProgramRun& baseline, std::span<const ProgramRun> others,
                    SideEffect risk);

bool drew_other_numbers(const ProgramRun& trial, const ProgramRun& baseline);

}  // namespace gpuwhy
