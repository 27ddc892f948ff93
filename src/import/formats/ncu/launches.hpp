#pragma once

#include <optional>
#include <vector>

#include "import/core/input.hpp"
#include "import/formats/ncu/metrics.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// One launch, or in a summary the mean of several.
struct ProfiledLaunch {
  NameId name = 0;
  NameId device = 0;       // its number, as text
  NameId device_name = 0;  // only the raw page has it
  std::optional<double> capability;
  std::optional<Geometry> geometry;  // the grid and the block alone
  std::int64_t calls = 1;
  NcuLaunch metrics;
};

// In the order of the file. Their names and any warnings go into `recording`.
std::vector<ProfiledLaunch> read_ncu_launches(Input& input, Recording& recording);

// Fills the recording's GPUs with a row per kind of kernel.
void add_launches(const std::vector<ProfiledLaunch>& launches, Recording& recording);

}  // namespace gpuwhy
