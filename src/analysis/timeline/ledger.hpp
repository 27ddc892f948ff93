#pragma once

#include <array>
#include <numeric>
#include <string_view>

#include "model/units.hpp"

namespace gpuwhy {

// Every nanosecond of the window belongs to exactly one line. docs/ledger.md defines them.
GPUWHY_NAMED_ENUM(Line, host_stall, launch_gaps, other_process, copies, communication, useful, slow_precision,
                  memory_bound, empty_sms, throttled, inefficient, unknown);
inline constexpr std::size_t kLineCount = 12;
inline constexpr std::array<Line, kLineCount> kLines{
    Line::host_stall,     Line::launch_gaps,  Line::other_process, Line::copies,    Line::communication, Line::useful,
    Line::slow_precision, Line::memory_bound, Line::empty_sms,     Line::throttled, Line::inefficient,   Line::unknown};

std::string_view label_of(Line line);  // for people: "memory-bound"

struct Ledger {
  std::array<Nanoseconds, kLineCount> ns{};

  Nanoseconds& operator[](Line line) { return ns[static_cast<std::size_t>(line)]; }
  Nanoseconds operator[](Line line) const { return ns[static_cast<std::size_t>(line)]; }
  Nanoseconds total() const { return std::accumulate(ns.begin(), ns.end(), Nanoseconds{0}); }
  Line largest() const;
  Ledger& operator+=(const Ledger& other);
};

}  // namespace gpuwhy
