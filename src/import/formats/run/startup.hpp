#pragma once

#include "import/formats/run/contents.hpp"

namespace gpuwhy::run_import {

// When the program finished loading, compiling and warming up, or nothing if there is no sign of such a stage or no
// work after it. Needs no repeating steps.
std::optional<Nanoseconds> end_of_startup(const Contents& contents);

}  // namespace gpuwhy::run_import
