// Several profilers write SQLite. The tables in a file tell which one did.
#pragma once

#include "import/core/format.hpp"

namespace gpuwhy {

extern const Format kSqliteFormat;

}  // namespace gpuwhy
