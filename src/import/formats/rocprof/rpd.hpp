// The .rpd database of AMD's rocmProfileData tracer. Its tables start with "rocpd_" too, but share nothing else.
#pragma once

#include "import/core/database.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Throws Error if it holds no GPU work.
Recording read_rpd(sqlite::Database& database);

}  // namespace gpuwhy
