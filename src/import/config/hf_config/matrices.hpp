// A model's weight matrices, under the names that its checkpoint gives them.
#pragma once

#include <string>
#include <vector>

#include "model/transformer.hpp"

namespace gpuwhy::hf_config {

struct WeightMatrix {
  std::string name;  // "model.layers.3.mlp.up_proj"
  double inputs = 0;
  double outputs = 0;
  bool routed = false;  // of a layer's first routed expert, which stands for all of them
};

// Those that may be quantized: neither embeddings nor routers.
std::vector<WeightMatrix> matrices_of(const Transformer& model);

// The name, and those that it has in a model that also takes images.
std::vector<std::string> multimodal_names(const std::string& name);

}  // namespace gpuwhy::hf_config
