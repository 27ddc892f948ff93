#pragma once

#include <string>

#include "model/recording.hpp"

namespace gpuwhy::test {

// The kernels and counter samples in a folder, as `gpuwhy run` would have recorded them.
Recording load_recorded(const std::string& folder);

}  // namespace gpuwhy::test
