// The words for one trial.
#include "present/trials/wording.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/trials/tryout.hpp"

namespace gpuwhy {

namespace {

std::string action_label(const Action& action) {
  const auto* workers = std::get_if<Resize>(&action.parameters);
  return fmt::format("{}{}", name_of(action.id), workers != nullptr ? fmt::format(" ({})", workers->to) : "");
}

std::string actions_label(const std::vector<Action>& actions) {
  std::vector<std::string> labels;
  labels.reserve(actions.size());
  for (const Action& action : actions) labels.push_back(action_label(action));
  return join(labels, " + ");
}

}  // namespace

std::string trial_label(const Trial& trial) {
  return action_label(trial.actions.back()) + (trial.without.empty() ? "" : " without " + actions_label(trial.without));
}

std::string_view verdict_text(const Trial& trial) {
  constexpr std::string_view kWords[] = {"kept", "no gain", "not kept", "failed", "skipped"};
  const bool slower = trial.verdict == TrialVerdict::no_gain && *trial.saving < -*trial.noise;
  return slower ? "slower" : kWords[static_cast<std::size_t>(trial.verdict)];
}

std::string_view quantity_text(Quantity quantity) {
  return quantity == Quantity::loss ? "loss" : quantity == Quantity::gradients ? "gradient norm" : "output";
}

std::string starting_text(const RunOrder& order) {
  switch (order.purpose) {
    case Purpose::baseline:
      return "timing the program as it is";
    case Purpose::noise:
      return "timing it again, for its noise";
    case Purpose::trial:
      return "trying " + actions_label(order.actions);
    case Purpose::repeat:
      return "timing that again, as its gain is narrow";
    case Purpose::plan:
      return "running it again for its plan, as it ended too soon";
    case Purpose::other_seeds:
      return "running the program as it is with other seeds, as the trial drew other random numbers";
    case Purpose::drift:
      break;
  }
  return "timing the program as it is once more, against drift";
}

std::string reason_text(const Trial& trial) {
  if (const Agreement& check = trial.agreement; trial.verdict == TrialVerdict::differs) {
    if (!std::isfinite(*check.difference)) {
      return fmt::format("its {} is no longer finite, or has another shape", quantity_text(check.quantity));
    }
    return fmt::format("its {} is {:.1f}% off, where {:.1f}% is allowed", quantity_text(check.quantity),
                       100 * *check.difference, 100 * *check.allowed);
  }
  switch (trial.cause) {
    case TrialCause::lowers_precision:
      return "it lowers precision";
    case TrialCause::budget:
      return "the budget ran out";
    case TrialCause::interrupted:
      return "gpuwhy was interrupted";
    case TrialCause::out_of_memory:
      return "it ran out of memory";
    case TrialCause::hung:
      return "it hung, and was ended";
    case TrialCause::too_few_steps:
      return "the program ended before enough steps were timed";
    case TrialCause::other_steps:
      return "its steps or ranks were not those of the program as it is";
    case TrialCause::drift:
      return "the program itself became as much faster meanwhile";
    default:
      break;
  }
  if (trial.verdict != TrialVerdict::no_gain || trial.saving < kSmallestSaving) return trial.detail;
  return fmt::format("its gain is within the noise of {}", format_percent(trial.noise));
}

std::string judged_text(const Trial& trial) {
  const std::string reason = reason_text(trial);
  return fmt::format("{}: {}{}{}", trial_label(trial),
                     trial.measured ? format_duration(trial.measured->step.ns) + " a step, " : "", verdict_text(trial),
                     reason.empty() ? "" : ": " + reason);
}

}  // namespace gpuwhy
