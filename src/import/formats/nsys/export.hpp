// The output of nsys export --type sqlite.
#pragma once

#include "import/core/database.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Throws Error if it holds no GPU work.
Recording read_nsys_export(sqlite::Database& database);

}  // namespace gpuwhy
