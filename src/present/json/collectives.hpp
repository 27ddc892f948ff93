#pragma once

#include "analysis/collectives/row.hpp"
#include "base/json_writer.hpp"

namespace gpuwhy {

void write_collective(JsonWriter& json, const CollectiveRow& row);

}  // namespace gpuwhy
