#include "analysis/trials/agreement.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

// By judgement, and wide enough for 16-bit models. Each update lets rounding move a training further, so the tolerance
// of step n is n times that of the first.
constexpr double kTolerances[3][3] = {
    // loss, gradients, output
    {0.002, 0.02, 0.01},  // the action changes no arithmetic
    {0.01, 0.05, 0.05},   // it changes the order of sums
    {0.02, 0.10, 0.08},   // it lowers precision
};
constexpr double kSpreadsAllowed = 3;
constexpr double kWidestSpread = 0.25;  // beyond it, a quantity can show nothing but that it is finite

double tolerance(const Computed& computed, SideEffect risk) {
  const int row = risk == SideEffect::none ? 0 : risk == SideEffect::precision ? 2 : 1;
  return kTolerances[row][static_cast<std::size_t>(computed.quantity)] * (1 + computed.step);
}

// Of the numbers that are finite in `reference`.
std::optional<double> distance(const std::vector<double>& numbers, const std::vector<double>& reference) {
  if (std::ranges::none_of(reference, [](double number) { return std::isfinite(number); })) return std::nullopt;
  if (numbers.size() != reference.size()) return HUGE_VAL;
  double sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (std::isfinite(reference[i])) sum = std::hypot(sum, numbers[i] - reference[i]);
  }
  return std::isfinite(sum) ? sum : HUGE_VAL;
}

struct Difference {
  const Computed* of;
  double share;
};

// A loss may pass through zero, so each quantity is measured against the largest that it gets.
std::vector<Difference> differences(const ProgramRun& run, const ProgramRun& baseline, Quantity quantity) {
  std::vector<Difference> found;
  for (std::size_t rank = 0; rank < std::min(run.ranks.size(), baseline.ranks.size()); ++rank) {
    const auto size_of = [](const Computed& computed) {
      return distance(std::vector<double>(computed.numbers.size()), computed.numbers).value_or(0);
    };
    double largest = 0;
    for (const auto& [key, computed] : baseline.ranks[rank].computed) {
      if (computed.quantity == quantity) largest = std::max(largest, size_of(computed));
    }
    for (const auto& [key, computed] : baseline.ranks[rank].computed) {
      const auto other = run.ranks[rank].computed.find(key);
      if (computed.quantity != quantity || other == run.ranks[rank].computed.end()) continue;
      const std::optional<double> apart = distance(other->second.numbers, computed.numbers);
      const double size = quantity == Quantity::output ? size_of(computed) : largest;
      if (apart && (size > 0 || *apart > 0)) found.push_back({&computed, *apart / size});
    }
  }
  return found;
}

}  // namespace

Agreement agreement(const ProgramRun& trial, const ProgramRun& baseline, std::span<const ProgramRun> others,
                    SideEffect risk) {
  // In training, outputs soon part ways while the loss does not.
  const bool trains = !differences(baseline, baseline, Quantity::loss).empty();
  Agreement result;
  for (const Quantity quantity : {Quantity::loss, Quantity::gradients, Quantity::output}) {
    if (trains && quantity == Quantity::output) continue;
    double spread = 0;
    for (const ProgramRun& other : others) {
      for (const Difference& one : differences(other, baseline, quantity)) spread = std::max(spread, one.share);
    }
    for (const auto& [computed, share] : differences(trial, baseline, quantity)) {
      if (spread > kWidestSpread && std::isfinite(share)) {
        if (!result.difference) result.likeness = Likeness::too_noisy;
        continue;
      }
      const double allowed = tolerance(*computed, risk) + kSpreadsAllowed * std::min(spread, kWidestSpread);
      result.compared.insert(quantity);
      if (result.difference && share / allowed <= *result.difference / *result.allowed) continue;
      result = {share > allowed ? Likeness::differs : Likeness::same, quantity, share, allowed, result.compared};
    }
  }
  return result;
}

bool drew_other_numbers(const ProgramRun& trial, const ProgramRun& baseline) {
  return !std::ranges::equal(trial.ranks, baseline.ranks, {}, &RankRun::random_state, &RankRun::random_state);
}

}  // namespace gpuwhy
