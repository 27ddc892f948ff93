#pragma once

#include "import/formats/run/contents.hpp"

namespace gpuwhy::run_import {

// Fills the recording's events, host timelines, traced stretches and ranks from the windows, leaving out work that
// started before `from`.
void build_timelines(Contents& contents, Nanoseconds from);

}  // namespace gpuwhy::run_import
