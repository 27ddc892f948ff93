#include "import/core/sense/mended_counter.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

// DCGM's usual time between updates, which is assumed until the counter has shown its own.
constexpr double kUsualPeriod = 30;
// Polled ten times a second, a counter may move by two polls' worth and more at once.
constexpr double kShortestLag = 1;
// Bursts may coincide with both ends of an interval, but a card idles at more than this share of their power.
constexpr double kBelowIdle = 1.0 / 20;
// A counter that missed this many of its updates has to make up for most of them.
constexpr double kMissedUpdates = 3;
constexpr double kMadeUp = 0.5;

}  // namespace

void MendedCounter::pass(double seconds, std::optional<double> rate_before, std::optional<double> rate_after) {
  if (!raw_ || seconds == 0) return;
  if (period_ == 0) period_ = seconds;
  stretch_.seconds += seconds;
  const std::optional<double> rate = rate_after ? rate_after : rate_before;
  stretch_.expected = rate && stretch_.expected ? std::optional(*stretch_.expected + *rate * seconds) : std::nullopt;
  if (rate) stretch_.least += std::min(*rate, rate_before.value_or(*rate)) * seconds;
}

// A fall is a reset or a dip. Which of them shows only if the counter comes back to its old level.
bool MendedCounter::leapt(double raw, double highest_rate) {
  if (raw < *raw_) {
    level_ = std::max(level_, raw_);
    return true;
  }
  const bool came_back = level_ && raw >= *level_;
  if (came_back) level_.reset();
  // The value before may have been one period old. A coarse clock may show no time at all between the two.
  const double lag = std::max(period_, pace_.value() ? kShortestLag : kUsualPeriod);
  return came_back || raw - *raw_ > highest_rate * (std::max(stretch_.seconds, period_) + lag);
}

bool MendedCounter::stalled(double rise) const {
  const bool overdue = stretch_.seconds > kMissedUpdates * period_;
  return (overdue || rise > 0) && rise < (overdue ? kMadeUp : kBelowIdle) * stretch_.least;
}

bool MendedCounter::mend(double& value, double highest_rate, bool is_last) {
  const double raw = value;
  bool replaced = false;
  if (raw_ != raw || is_last) {
    replaced = raw_ && (leapt(raw, highest_rate) || stalled(raw - *raw_));
    if (replaced) {
      if (!stretch_.expected && pace_.value()) stretch_.expected = *pace_.value() * stretch_.seconds;
      offset_ = (stretch_.expected ? *raw_ + offset_ + *stretch_.expected : 0) - raw;
    } else if (raw_ && stretch_.seconds > 0) {
      period_ = stretch_.seconds;
      pace_.add((raw - *raw_) / period_, period_);
    }
    raw_ = raw;
    stretch_ = {};
  }
  value = std::max(raw + offset_, 0.0);
  return replaced;
}

}  // namespace gpuwhy
