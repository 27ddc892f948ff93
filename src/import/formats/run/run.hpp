#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

// gpuwhy's own .gpuwhy files, finished or not.
Format run_recording_format();

}  // namespace gpuwhy
