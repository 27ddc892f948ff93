// The JSON of `gpuwhy bench`, read back.
#pragma once

#include <string>

#include "model/attainable.hpp"

namespace gpuwhy {

// Whether the file starts as a result of `gpuwhy bench` does. False if it cannot be read.
bool is_bench_result(const std::string& path);

// Both throw Error for any other file, or one of a later schema.
Attainable read_bench_profile(const std::string& path);
LayerBaseline read_layer_baseline(const std::string& path);

}  // namespace gpuwhy
