#pragma once

#include <string>
#include <vector>

#include "analysis/account/kernel_table.hpp"
#include "analysis/findings/finding.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

struct Diagnosis {
  std::vector<Finding> findings;  // in the order of the rules
  Warnings warnings;
};

// Runs every rule on one GPU. No nanosecond is claimed twice.
Diagnosis diagnose(const Account& account, const KernelTable& table);

}  // namespace gpuwhy
