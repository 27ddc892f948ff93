#pragma once

#include <optional>

namespace gpuwhy {

// A mean that leaves unknown values out. With seconds for weights, `sum` is an integral over time.
struct WeightedMean {
  double sum = 0;
  double weight = 0;

  void add(std::optional<double> amount, double its_weight = 1) {
    if (!amount) return;
    sum += *amount * its_weight;
    weight += its_weight;
  }
  std::optional<double> value() const { return weight > 0 ? std::optional(sum / weight) : std::nullopt; }
  // Of what was added after `earlier` was copied.
  std::optional<double> since(const WeightedMean& earlier) const {
    return WeightedMean{sum - earlier.sum, weight - earlier.weight}.value();
  }
};

}  // namespace gpuwhy
