#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/timeline/ledger.hpp"

namespace gpuwhy {

struct Finding {
  std::string id;
  // Estimates, as shares of the window (of the log's time, for telemetry).
  double saving = 0;
  double saving_low = 0;
  double saving_high = 0;
  std::string summary;
  std::string fix;
  std::string where;   // "aten::mm [16384,768]x[768,50257]", or a kernel's short name
  std::string source;  // "model.py(41): forward", where the trace has stacks
  std::string caveat;
  Evidence evidence = Evidence::derived;
  bool maybe_profiler = false;       // the profiler itself may have caused it, so it ranks last
  bool risk = false;                 // warns of a failure rather than lost time, so it is kept whatever its saving
  std::size_t gpu = 0;               // into Report::gpus: the GPU that the text describes
  std::vector<std::size_t> kernels;  // into that GPU's kernels, most time first
  Ledger claimed;                    // the lines of that GPU that the saving is drawn from
};

}  // namespace gpuwhy
