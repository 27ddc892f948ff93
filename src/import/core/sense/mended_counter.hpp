#pragma once

#include <optional>

#include "model/weighted_mean.hpp"

namespace gpuwhy {

// Follows a running total, such as of energy, and replaces each step of it that cannot be true: by what the readings
// beside it add up to, or else by its own pace so far, or else by a restart from 0, which a TelemetrySeries leaves out.
class MendedCounter {
 public:
  // Time passes between two readings, which give these rates for the counter, if any.
  void pass(double seconds, std::optional<double> rate_before, std::optional<double> rate_after);
  // The next value is not compared with the last, as after a pause.
  void restart() { raw_.reset(); }
  // Changes `value`, and returns true if the step to it was replaced. It can grow by `highest_rate` in a second.
  bool mend(double& value, double highest_rate, bool is_last);

 private:
  // Since the counter last moved. A driver may update it far less often than it is polled.
  struct Stretch {
    double seconds = 0;
    std::optional<double> expected = 0;
    double least = 0;  // by the lower rate at the ends of each interval
  };

  bool leapt(double raw, double highest_rate);
  bool stalled(double rise) const;

  std::optional<double> raw_;
  double offset_ = 0;
  std::optional<double> level_;  // from which it last fell
  double period_ = 0;            // between its last two sound moves
  WeightedMean pace_;            // of those moves
  Stretch stretch_;
};

}  // namespace gpuwhy
