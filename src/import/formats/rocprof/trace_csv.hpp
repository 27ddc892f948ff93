// The CSV files of a traced run: rocprofv3's, and the results.csv of its predecessors.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

// Also reads the copies, HIP calls and markers that lie beside it.
extern const Format kAmdKernelTraceFormat;
extern const Format kAmdOtherTraceFormat;
extern const Format kAmdStatsFormat;

}  // namespace gpuwhy
