#pragma once

#include <map>

#include "import/core/hlo/hlo.hpp"
#include "model/recording.hpp"

namespace gpuwhy::hlo {

// Fills Recording::inputs and Recording::stated. Like instructions share one entry, so that the layers of a model make
// one row of the report.
class CostTable {
 public:
  explicit CostTable(Recording& recording) : recording_(recording) {}

  // For HostRange::inputs; kNone if its work is not known.
  Index add(const Instruction& instruction, Vendor vendor);

 private:
  Recording& recording_;
  std::map<std::string, Index> entries_;
};

}  // namespace gpuwhy::hlo
