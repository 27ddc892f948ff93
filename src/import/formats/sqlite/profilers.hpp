// The profilers that write SQLite. Each reader throws Error if the database holds no GPU work.
#pragma once

#include "import/core/database.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// The output of nsys export --type sqlite.
Recording read_nsys_export(sqlite::Database& database);
// rocprofv3's default output since ROCm 7: a timeline, or a table of kernels if counters were collected.
Recording read_rocpd(sqlite::Database& database);
// The .rpd database of AMD's rocmProfileData tracer. Its tables start with "rocpd_" too, but share nothing else.
Recording read_rpd(sqlite::Database& database);

}  // namespace gpuwhy
