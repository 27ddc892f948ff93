#pragma once

#include "import/config/hf_config/config_keys.hpp"
#include "model/transformer.hpp"

namespace gpuwhy::hf_config {

// What a quantization_config makes of the model's weights. One that cannot be understood leaves their size unknown, and
// throws nothing, since FLOPs do not depend on it.
Quantization read_quantization(const ConfigKeys& config, const Transformer& model, bool multimodal);

}  // namespace gpuwhy::hf_config
