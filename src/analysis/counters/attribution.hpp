// Shares samples of the whole device out among the kernels that ran during them. docs/counters.md has the method.
#pragma once

#include <compare>
#include <map>
#include <optional>

#include "analysis/kernels/peaks.hpp"
#include "model/recording.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// Calls with one name and one launch geometry are taken to behave alike. Copies and memsets are kinds too.
struct KernelKind {
  NameId name = 0;
  Index geometry = kNone;

  auto operator<=>(const KernelKind&) const = default;
};

struct AttributedKind {
  KernelCounters counters;  // over the time in which the kernel really ran
  double call_ns = 0;       // the mean of that time, at the clock of the sampled calls
  double switched_out = 0;  // the share of its time, by its timestamps, in which another process held the GPU
};

// What context switches show of other processes, as shares of the sampled time.
struct OtherProcesses {
  double share = 0;       // they held the GPU, or it was switching to or from them
  double switching = 0;   // the switching alone
  double idle_share = 0;  // as `share`, but of the time in which no traced event ran
};

struct Attribution {
  std::map<KernelKind, AttributedKind> kinds;  // those that any sample saw
  Nanoseconds sampled_ns = 0;
  // Means over the sampled time that no other process held.
  std::optional<double> sm_active;
  std::optional<double> tensor_active;
  std::optional<double> dram_active;
  std::optional<OtherProcesses> others;  // unknown without the context-switch counter
  Warnings warnings;

  const AttributedKind* find(NameId name, Index geometry) const;
};

// Uses the events and samples inside `window`, or all of them. Empty for a GPU without samples.
Attribution attribute_counters(const Recording& recording, const Gpu& gpu, const Peaks& peaks,
                               std::optional<Interval> window = std::nullopt);

}  // namespace gpuwhy
