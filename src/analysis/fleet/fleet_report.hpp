#pragma once

#include "analysis/fleet/health.hpp"
#include "analysis/fleet/queries.hpp"
#include "analysis/fleet/waste.hpp"

namespace gpuwhy {

// How far the list of unhealthy GPUs can be trusted to be complete.
enum class HealthCoverage : std::uint8_t { whole, partial, no_metrics };

struct FleetReport {
  FleetSlice window;
  Waste waste;
  bool falsely_busy_inferred = false;  // for some GPUs, from power
  std::vector<UnhealthyGpu> unhealthy;
  HealthCoverage health = HealthCoverage::whole;
  std::int64_t missing_seconds = 0;  // of the window, for which no usage could be had
  std::vector<std::string> gaps;     // why the answer is partial; empty if it is whole
};

}  // namespace gpuwhy
