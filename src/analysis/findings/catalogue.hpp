// The one table that words each action, and says what it risks and how far a finding's saving may be off. Words that
// depend on the program are in wordings.cpp.
#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/action.hpp"
#include "analysis/findings/program.hpp"

namespace gpuwhy {

// What an action may change besides the speed.
GPUWHY_NAMED_ENUM(SideEffect, none, rounding, precision, memory, training);

// The ends of a saving's range, as multiples of its estimate. They are set by judgement, and then held against the real
// savings of the planted faults and the lessons (docs/validation.md). {1, 1} leaves both ends to the rule's own model.
struct Spread {
  double low = 1;
  double high = 1;
};
inline constexpr double kAllOfIt = std::numeric_limits<double>::max();  // up to all the time that the cause takes

// A kernel after its fix takes this many times as long as a good one is estimated to.
inline constexpr Spread kTimeAfterFix{0.8, 1.4};
// Where only a kernel's name suggests a speed-up, the real one lies between these powers of it.
inline constexpr Spread kGuessedSpeedupPower{0.5, 1.5};
// In the place of an action's own spread:
inline constexpr Spread kStagingPauses{0.5, 1};      // the host also does other work around a copy
inline constexpr Spread kTracedLaunches{0.6, 1};     // a tracer widened the gaps by an amount that is not known
inline constexpr Spread kTurnsBetweenKernels{0, 2};  // the job may have had nothing to run in them, or waited for all
inline constexpr Spread kGuessedClock{1.0 / 3, 2};

struct Parameter {
  std::string_view name;
  std::variant<std::string_view, std::int64_t> value;
};

struct CatalogueRow {
  using Wording = std::string(const Action& action, const Program& program);
  using Words = std::variant<std::string_view, Wording*>;

  ActionId id;
  SideEffect side_effect;
  Spread spread;
  Words plain;                  // for any program, or any that is not PyTorch's
  Words pytorch;                // empty where those words serve
  bool keeps_launches = false;  // it speeds kernels up, and leaves the host as much to do
};

const CatalogueRow& row_of(ActionId id);
inline Spread spread_of(const Action& action) { return row_of(action.id).spread; }
SideEffect risk_of(const Action& action, const Program& program);
std::vector<Parameter> parameters_of(const Action& action);
// Whether a switch makes the change, so that no code has to be written anew.
bool is_automatic(const Action& action, const Program& program);
// One or two sentences.
std::string words_of(const Action& action, const Program& program);

}  // namespace gpuwhy
