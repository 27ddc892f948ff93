// What to tell someone whose file gpuwhy cannot read.
#pragma once

#include "import/core/input.hpp"

namespace gpuwhy {

// Throws Error for an empty input, an archive or a profiler's own closed format.
void refuse_unreadable(const Input& input);

// Throws the Error for an input that no format claimed.
[[noreturn]] void refuse_foreign(const Input& input);

}  // namespace gpuwhy
