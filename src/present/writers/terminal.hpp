#pragma once

#include <string>

#include "analysis/report.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// Verdict first, then the account, then fixes. Warnings are left to the caller, since they belong on stderr.
std::string render_report(const Report& report, const Console& console, bool with_kernels);

// The kernels that take most time; all of them if the input has nothing else to show.
std::string render_kernels(const GpuReport& gpu, const Console& console, std::size_t most_rows);

}  // namespace gpuwhy
