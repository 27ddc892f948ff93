#include "analysis/timeline/ledger.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

struct LineText {
  std::string_view name;
  std::string_view label;
};

constexpr std::array<LineText, kLineCount> kTexts{{
    {"host_stall", "host stalls"},
    {"launch_gaps", "launch gaps"},
    {"other_process", "other processes"},
    {"copies", "exposed copies"},
    {"communication", "communication"},
    {"useful", "useful math"},
    {"slow_precision", "slow precision"},
    {"memory_bound", "memory-bound"},
    {"empty_sms", "empty SMs"},
    {"throttled", "throttled"},
    {"inefficient", "inefficient kernels"},
    {"unknown", "unknown work"},
}};

}  // namespace

std::string_view name_of(Line line) { return kTexts[static_cast<std::size_t>(line)].name; }

std::string_view label_of(Line line) { return kTexts[static_cast<std::size_t>(line)].label; }

Line Ledger::largest() const { return static_cast<Line>(std::max_element(ns.begin(), ns.end()) - ns.begin()); }

Ledger& Ledger::operator+=(const Ledger& other) {
  for (const Line line : kLines) (*this)[line] += other[line];
  return *this;
}

}  // namespace gpuwhy
