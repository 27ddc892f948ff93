// When each GPU was logged, so that totals count no hour twice where several inputs show one GPU.
#pragma once

#include <span>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

inline bool is_dated(Clock clock) { return clock == Clock::utc || clock == Clock::local; }

// From its first reading to its last, in order, without the pauses in logging.
std::vector<Interval> logged_stretches(const TelemetrySeries& series);

// Fills in GpuUse::first_view, own_share and follows_like. Of `use`, the GPUs and the hosts must be known.
void relate_views(std::span<const WatchedGpu> gpus, std::span<const Recording> recordings, UseReport& use);

}  // namespace gpuwhy
