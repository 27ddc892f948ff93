#pragma once

#include <span>
#include <vector>

#include "analysis/load/use_report.hpp"

namespace gpuwhy {

struct XidErrors {
  std::vector<XidError> errors;  // gravest first
  Warnings warnings;
};

// The Xid events of all the inputs, with the load when each struck. Of `use`, the GPUs and the hosts must be known.
XidErrors find_xid_errors(std::span<const Recording> recordings, std::span<const WatchedGpu> gpus,
                          const UseReport& use);

}  // namespace gpuwhy
