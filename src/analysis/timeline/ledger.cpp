#include "analysis/timeline/ledger.hpp"

#include <algorithm>

namespace gpuwhy {

std::string_view label_of(Line line) {
  constexpr std::string_view kLabels[kLineCount] = {
      "host stalls",    "launch gaps",  "other processes", "exposed copies", "communication",       "useful math",
      "slow precision", "memory-bound", "empty SMs",       "throttled",      "inefficient kernels", "unknown work"};
  return kLabels[static_cast<std::size_t>(line)];
}

Line Ledger::largest() const { return static_cast<Line>(std::ranges::max_element(ns) - ns.begin()); }

Ledger& Ledger::operator+=(const Ledger& other) {
  for (const Line line : kLines) (*this)[line] += other[line];
  return *this;
}

}  // namespace gpuwhy
