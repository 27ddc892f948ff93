#pragma once

#include <string>
#include <string_view>

#include "model/transformer.hpp"

namespace gpuwhy {

// Reads a Hugging Face config.json, or the one in a model's folder. Throws Error for a family that it does not know.
Transformer read_model_config(const std::string& path);
// The same from the bytes of that file.
Transformer parse_model_config(const std::string& file, std::string_view bytes);

}  // namespace gpuwhy
