#include "analysis/fleet/possible.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kGpusOfUnlistedFleet = 100'000;
constexpr double kMostInstancesOfGpu = 8;
constexpr double kRoundingSlack = 1.05;
constexpr double kExtrapolationSlack = 2;  // increase() reaches past its samples

bool is_from_zero_to(double value, double most) { return value >= 0 && value <= most; }

}  // namespace

std::int64_t drop_impossible_usage(std::vector<PromSample>& samples, const FleetSlice& slice,
                                   std::optional<std::size_t> gpus) {
  const double most = kRoundingSlack * slice.length * gpus.value_or(kGpusOfUnlistedFleet);
  return std::erase_if(samples, [&](const PromSample& sample) {
    return !is_from_zero_to(sample.value, sample.label({"GPU_I_PROFILE"}).empty() ? most : most * kMostInstancesOfGpu);
  });
}

// Of other problems than throttling only the labels are read, and a bad value does not clear the GPU.
std::int64_t drop_impossible_health(std::vector<PromSample>& samples, const FleetSlice& slice) {
  return std::erase_if(samples, [&](const PromSample& sample) {
    return sample.label({"problem"}).ends_with("throttled") &&
           !is_from_zero_to(sample.value, kExtrapolationSlack * slice.length);
  });
}

}  // namespace gpuwhy
