#pragma once

#include <vector>

#include "import/formats/telemetry/dictionary.hpp"
#include "model/recording.hpp"

namespace gpuwhy::telemetry {

// What a whole log may have meant otherwise than it was read. `gpus` are in order of host and index.
Warnings ambiguities_in(const std::vector<Gpu>& gpus, Source source, bool names_partitions);

}  // namespace gpuwhy::telemetry
