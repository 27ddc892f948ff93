// AMD counter files: rocprofv3's counter_collection.csv, rocprof-compute's pmc_perf.csv and rocprof's results.csv.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

extern const Format kAmdCountersFormat;

}  // namespace gpuwhy
