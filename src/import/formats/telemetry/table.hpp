#pragma once

#include "import/core/text/table_reader.hpp"
#include "model/recording.hpp"

namespace gpuwhy::telemetry {

// Reads a table with a row per GPU and poll, or with a row per poll and columns per GPU. Throws Error.
Recording read_table(TableReader& table);

}  // namespace gpuwhy::telemetry
