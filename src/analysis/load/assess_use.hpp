// The USE method (utilization, saturation, errors) over all the inputs of a report.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

// The Xid events, and the names of the files, come from `recordings`.
UseReport assess_use(std::span<const WatchedGpu> gpus, std::span<const Recording> recordings,
                     const LimitOptions& limits);
// Of one GPU's faults and silences, under the name that `label` gives it.
Warnings warnings_on(const Gpu& recorded, const GpuUse& use, std::string_view label);

struct XidErrors {
  std::vector<XidError> errors;  // gravest first
  Warnings warnings;
};

// The Xid events of all the inputs, with the load when each struck. Of `use`, the GPUs and the hosts must be known.
XidErrors find_xid_errors(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus,
                          const UseReport& use);

}  // namespace gpuwhy
