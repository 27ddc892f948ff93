// rocprofv3's own database, which is its default output since ROCm 7.
#pragma once

#include "import/core/database.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// A timeline, or a table of kernels if counters were collected. Throws Error if it holds no GPU work.
Recording read_rocpd(sqlite::Database& database);

}  // namespace gpuwhy
