#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpuwhy {

// The value below which `share` of the values lie, interpolating between neighbours. There must be at least one.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(values.at(below), values[std::min(below + 1, values.size() - 1)], position - std::floor(position));
}

}  // namespace gpuwhy
