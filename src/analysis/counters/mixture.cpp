#include "analysis/counters/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpuwhy {
namespace {

// The weight of the expected level in each fit, in rows. It settles what the data leaves open and little else.
constexpr double kPriorWeight = 0.02;
// A fit ends once no level moves by more than this share of the largest observation.
constexpr double kTolerance = 1e-5;
constexpr int kMostSweeps = 300;

}  // namespace

void PortionRows::add(std::vector<Portion> row) {
  std::ranges::sort(row, [](const Portion& a, const Portion& b) { return a.part < b.part; });
  const std::size_t first = portions_.size();
  for (const Portion& portion : row) {
    if (portions_.size() > first && portions_.back().part == portion.part) {
      portions_.back().share += portion.share;
    } else if (portion.share > 0) {
      portions_.push_back(portion);
    }
  }
  ends_.push_back(portions_.size());
}

std::span<const Portion> PortionRows::operator[](std::size_t row) const {
  const std::size_t first = row == 0 ? 0 : ends_[row - 1];
  return std::span(portions_).subspan(first, ends_[row] - first);
}

Mixture::Mixture(PortionRows rows, std::size_t parts)
    : rows_(std::move(rows)), filled_(rows_.size()), own_(parts), shared_(parts) {
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (const Portion& portion : rows_[row]) filled_[row] += portion.share;
  }
  multiply_columns();
}

void Mixture::multiply_columns() {
  std::vector<std::vector<std::pair<Index, float>>> columns(own_.size());
  for (Index row = 0; row < rows_.size(); ++row) {
    for (const Portion& portion : rows_[row]) columns[portion.part].emplace_back(row, portion.share);
  }
  std::vector<double> products(own_.size());
  for (Index part = 0; part < own_.size(); ++part) {
    for (const auto& [row, share] : columns[part]) {
      for (const Portion& other : rows_[row]) {
        if (other.part != part && products[other.part] == 0) shared_[part].push_back({other.part, 0});
        products[other.part] += static_cast<double>(share) * other.share;
      }
    }
    own_[part] = std::exchange(products[part], 0);
    for (Overlap& overlap : shared_[part]) overlap.weight = std::exchange(products[overlap.part], 0);
  }
}

std::vector<double> Mixture::targets_of(std::span<const double> observed) const {
  std::vector<double> targets(own_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (const Portion& portion : rows_[row]) targets[portion.part] += portion.share * observed[row];
  }
  return targets;
}

std::vector<double> Mixture::fit(std::span<const double> observed, double most) const {
  std::vector<double> averages = targets_of(observed);
  const std::vector<double> weights = targets_of(filled_);
  for (Index part = 0; part < averages.size(); ++part) {
    if (seen(part)) averages[part] = std::clamp(averages[part] / weights[part], 0.0, most);
  }
  return fit(observed, most, std::move(averages));
}

// Projected coordinate descent on the normal equations. The problem is convex, so it converges to the optimum.
std::vector<double> Mixture::fit(std::span<const double> observed, double most, std::vector<double> expected) const {
  std::vector<double> levels = std::move(expected);
  std::vector<double> targets = targets_of(observed);
  for (Index part = 0; part < levels.size(); ++part) targets[part] += kPriorWeight * levels[part];
  const double largest = observed.empty() ? 0 : *std::ranges::max_element(observed);

  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    double moved = 0;
    for (Index part = 0; part < levels.size(); ++part) {
      double left = targets[part];
      for (const Overlap& overlap : shared_[part]) left -= overlap.weight * levels[overlap.part];
      const double level = std::clamp(left / (own_[part] + kPriorWeight), 0.0, most);
      moved = std::max(moved, std::abs(level - std::exchange(levels[part], level)));
    }
    if (moved <= kTolerance * largest) break;
  }
  return levels;
}

// The exact figure needs the inverse of the whole matrix. This counts only what the closest neighbour cannot mimic.
double Mixture::confidence(Index part) const {
  double mimicked = 0;
  for (const Overlap& overlap : shared_[part]) {
    mimicked = std::max(mimicked, overlap.weight * overlap.weight / own_[overlap.part]);
  }
  const double information = std::max(0.0, own_[part] - mimicked);
  return information / (information + 1);
}

}  // namespace gpuwhy
