#pragma once

#include <unordered_map>
#include <vector>

#include "analysis/account/account.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

struct KernelTable {
  std::vector<KernelRow> rows;  // one for each name, most time first
  std::unordered_map<NameId, Index> row_of;
};

KernelTable kernel_table_of(const Account& account);

}  // namespace gpuwhy
