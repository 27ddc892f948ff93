#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "import/formats/ncu/metrics.hpp"

namespace gpuwhy {
namespace {

// These are rounded to whole percent, which is too coarse for a small share.
constexpr double kLeastRoundedShare = 0.1;

// The percentage that stands just before `ending`.
std::optional<double> share_before(std::string_view text, std::string_view ending) {
  if (!contains(text, ending)) return std::nullopt;
  text = text.substr(0, text.find(ending));
  std::string digits(text.substr(text.find_last_not_of("0123456789.,") + 1));
  std::ranges::replace(digits, ',', '.');
  const std::optional<double> percent = parse_number(digits);
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

}  // namespace

void read_advice(std::string_view description, NcuLaunch& launch) {
  const std::string text = lower(description);
  const auto set = [&](NcuMetric metric, std::optional<double> share, double least = 0) {
    if (share >= least)
      launch.set(NcuReading{.metric = metric, .rank = std::numeric_limits<std::uint8_t>::max()}, *share);
  };
  // "... a total of 917504 excessive sectors (88% of the total 1048576 sectors)."
  if (const auto excess = share_before(text, "% of the total"); excess && contains(text, "excessive sectors (")) {
    set(NcuMetric::sector_use, 1 - *excess);
  }
  // "Tensor is the highest-utilized pipeline (81.7%) based on elapsed cycles ..."
  if (text.starts_with("tensor is the highest-utilized pipeline")) {
    set(NcuMetric::tensor_of_elapsed, share_before(text, "%) based on elapsed cycles"));
    set(NcuMetric::tensor_of_active, share_before(text, "%) based on active cycles"));
  }
  // "... achieved 64% of this device's FP32 peak performance and 0% of its FP64 peak performance."
  set(NcuMetric::fp32_of_peak, share_before(text, "% of this device's fp32 peak"), kLeastRoundedShare);
  set(NcuMetric::fp64_of_peak, share_before(text, "% of its fp64 peak"), kLeastRoundedShare);
}

}  // namespace gpuwhy
