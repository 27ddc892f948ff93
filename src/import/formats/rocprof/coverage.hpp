// rocprofv3 numbers every dispatch of a process, so a gap in the numbers shows that kernels were filtered out.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "import/core/timeline/builder.hpp"

namespace gpuwhy::rocprof {

class DispatchCoverage {
 public:
  void add(ProfilerId process, std::optional<ProfilerId> dispatch, RowTimes times);

  // If any are missing, limits Gpu::traced to the unbroken runs, so that unseen kernels do not pass for idle time.
  // With neither copies nor the host, as under --kernel-trace alone, nothing shows that there were no copies.
  void apply_to(Recording& recording);

 private:
  struct Dispatch {
    ProfilerId process;
    ProfilerId number;
    Interval time;
  };

  std::vector<Dispatch> dispatches_;
};

}  // namespace gpuwhy::rocprof
