#pragma once

#include <optional>

#include "model/telemetry.hpp"

namespace gpuwhy {

// A mean that leaves unknown values out.
class WeightedMean {
 public:
  void add(std::optional<double> value, double weight = 1) {
    if (!value) return;
    sum_ += *value * weight;
    weight_ += weight;
  }
  std::optional<double> value() const { return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt; }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

// The mean over time of what `of` makes of each reading. A bool gives the share of time in which it holds.
template <typename Of>
std::optional<double> mean_over(const TelemetrySeries& series, const Of& of) {
  WeightedMean mean;
  for (std::size_t i = 0; i < series.track().size(); ++i) mean.add(of(series.track()[i]), series.weights()[i]);
  return mean.value();
}

}  // namespace gpuwhy
