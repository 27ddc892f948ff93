// The timeline of the report page, in a bounded size. web/report/slices.js reads it.
//
// Its clock is the time within the window: whatever lies between the window's stretches is cut out, at `breaks`.
// Slice i lasts `lengths[i]`, and `kinds[i]` is (its kernel + 1) * kLineCount + its line. If there are too many, the
// later ones are summed by kind over equal stretches, and `groups` says how many sums each stretch has.
#pragma once

#include "analysis/report.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

struct TimelineBudget {
  std::size_t kernels = 0;  // rows that the page has; a slice of a later one names no kernel
  std::size_t slices = 0;
  std::size_t track_values = 0;  // in each track
};

// Writes the fields into the open object. `report` must have slices.
void write_timeline(JsonWriter& json, const GpuReport& report, const TimelineBudget& budget);

}  // namespace gpuwhy
