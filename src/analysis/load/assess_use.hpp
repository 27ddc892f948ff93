// The USE method (utilization, saturation, errors) over all the inputs of a report.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

// The Xid events come from `recordings`. `label_of` names one of `gpus` in a warning.
UseReport assess_use(std::span<const WatchedGpu> gpus, std::span<const Recording> recordings,
                     const LimitOptions& limits, const std::function<std::string(std::size_t)>& label_of);

struct XidErrors {
  std::vector<XidError> errors;  // gravest first
  Warnings warnings;
};

// The Xid events of all the inputs, with the load when each struck. Of `use`, the GPUs and the hosts must be known.
XidErrors find_xid_errors(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus,
                          const UseReport& use);

}  // namespace gpuwhy
