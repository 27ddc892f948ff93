#pragma once

#include "analysis/account/kernel_table.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// Everything in a GPU's report that its account tells.
GpuReport report_on(const Account& account);

// What a reader must know to trust that report.
Warnings caveats_on(const Account& account, const GpuReport& report);

}  // namespace gpuwhy
