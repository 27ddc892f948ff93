#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// Everything in a GPU's report that its account tells.
GpuReport report_on(const Account& account);

// What a reader must know to trust that report.
Warnings caveats_on(const Account& account, const GpuReport& report);

struct KernelTable {
  std::vector<KernelRow> rows;  // one for each name, most time first
  std::unordered_map<NameId, Index> row_of;
};

KernelTable kernel_table_of(const Account& account);

}  // namespace gpuwhy
