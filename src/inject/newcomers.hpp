#pragma once

#include "capture/shared_library.hpp"

namespace gpuwhy::inject {

// Has `make_way` run on the program's thread just before each call with which a profiler takes CUPTI. Any later, and
// that profiler's first records would go into a buffer of ours. False if the system does not allow it.
bool watch_for_newcomers(const SharedLibrary& cupti, void (*make_way)());

}  // namespace gpuwhy::inject
