#pragma once

#include <span>

#include "analysis/report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Fills Report::errors from the Xid events of all the inputs, with the load when each struck, and marks the GPUs and
// hosts that they befell. GpuReport::use and Report::hosts must be filled.
void add_errors(Report& report, std::span<const Recording> recordings);

}  // namespace gpuwhy
