#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "import/formats/telemetry/row.hpp"

namespace gpuwhy::telemetry {

// An exporter shows one GPU's latest Xid code, or a count for each code. Only a change in those is an event.
class XidSigns {
 public:
  struct Sign {
    int code = 0;
    bool fresh = false;  // since the poll before; what the first poll shows struck at an unknown time
  };

  bool concerns(const Row& row) const { return row.xid || !row.xid_counts.empty() || !counts_.empty(); }
  std::vector<Sign> read(const Row& row, bool first_poll);

 private:
  std::optional<int> latest_;
  std::map<std::tuple<std::string, int, bool>, double> counts_;  // by MIG instance, code, and whether in a window
};

}  // namespace gpuwhy::telemetry
