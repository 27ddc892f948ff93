// What `ncu --csv` prints: the details page, the raw page or the per-kernel summary.
#pragma once

#include <vector>

#include "import/core/format.hpp"
#include "import/formats/ncu/launches.hpp"

namespace gpuwhy {

extern const Format kNcuFormat;
// Output of ncu that holds no table, which gets the command that makes one.
extern const Format kNcuTextFormat;

// In the order of the file. Their names and any warnings go into `recording`.
std::vector<ProfiledLaunch> read_ncu_launches(Input& input, Recording& recording);

}  // namespace gpuwhy
