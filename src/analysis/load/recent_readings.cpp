#include "analysis/load/recent_readings.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/load/judge.hpp"
#include "model/live.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kKept = 10;
constexpr std::ptrdiff_t kAveraged = 3;
constexpr int kRecurringSwitches = 3;  // two are one pause or one burst
constexpr double kDifferentLoad = 0.25;

enum class Pace : std::uint8_t { idle, starved, busy };

Pace pace_of(const Reading& reading) {
  const double busy = kernel_share(reading).value_or(0);
  return busy < kIdleBelow ? Pace::idle : busy < kFullShare ? Pace::starved : Pace::busy;
}

// A reading that spans the end of tensor work has little of it, yet enough to hide for a while that there is none now.
bool tensor_work_ended(const Reading& earlier, const Reading& later) {
  const std::optional<double>& now = later[Metric::tensor_active];
  return now && *now < kUnusedTensor / 4 * *kernel_share(later) &&
         earlier[Metric::tensor_active] >= kUnusedTensor * *kernel_share(earlier);
}

// `a` is the earlier.
bool different_work(const Reading& a, const Reading& b) {
  constexpr std::array kUnits{Metric::sm_active, Metric::tensor_active, Metric::dram_active};
  if (pace_of(a) == Pace::idle || pace_of(b) == Pace::idle) return false;
  if (tensor_work_ended(a, b)) return true;
  return std::ranges::any_of(kUnits, [&](Metric unit) {
    return a[unit] && b[unit] && std::abs(*a[unit] / *kernel_share(a) - *b[unit] / *kernel_share(b)) > kDifferentLoad;
  });
}

}  // namespace

void RecentReadings::add(const Reading& reading) {
  if (readings_.size() == kKept) readings_.erase(readings_.begin());
  const auto outdated = [&](const Reading& earlier) { return different_work(earlier, reading); };
  readings_.erase(readings_.begin(), std::find_if(readings_.rbegin(), readings_.rend(), outdated).base());
  readings_.push_back(reading);
}

Reading RecentReadings::typical() const {
  int switches = 0;
  for (std::size_t i = 1; i < readings_.size(); ++i) {
    if ((pace_of(readings_[i]) == Pace::busy) != (pace_of(readings_[i - 1]) == Pace::busy)) ++switches;
  }
  if (switches >= kRecurringSwitches) return average(readings_);
  const auto unlike = [&](const Reading& reading) { return pace_of(reading) != pace_of(readings_.back()); };
  const auto oldest = readings_.rbegin() + std::min(kAveraged, std::ssize(readings_));
  return average({std::find_if(readings_.rbegin(), oldest, unlike).base(), readings_.end()});
}

}  // namespace gpuwhy
