// Each family's keys and unstated defaults, as the transformers library builds its models.
#pragma once

#include "import/config/hf_config/config_keys.hpp"
#include "model/transformer.hpp"

namespace gpuwhy::hf_config {

// What follows the last layer, from the class name in `architectures`.
struct Head {
  enum class Kind { unstated, none, tokens, pretraining, sequence_labels, token_labels };
  Kind kind = Kind::unstated;
  std::int64_t labels = 0;
};

// Dense and mixture-of-experts decoders, in decoders.cpp.
Transformer read_llama(const ConfigKeys& keys);
Transformer read_llama4(const ConfigKeys& keys);
Transformer read_mixtral(const ConfigKeys& keys);
Transformer read_qwen(const ConfigKeys& keys);
Transformer read_qwen2(const ConfigKeys& keys);
Transformer read_qwen2_moe(const ConfigKeys& keys);
Transformer read_qwen3(const ConfigKeys& keys);
Transformer read_qwen3_moe(const ConfigKeys& keys);
Transformer read_gemma(const ConfigKeys& keys);
Transformer read_gemma2(const ConfigKeys& keys);
Transformer read_gemma3(const ConfigKeys& keys);
Transformer read_deepseek(const ConfigKeys& keys);
Transformer read_gpt_oss(const ConfigKeys& keys);

// Models with LayerNorm, biases throughout and learned positions, in classic.cpp.
Transformer read_gpt2(const ConfigKeys& keys);
Transformer read_bert(const ConfigKeys& keys);
Transformer read_distilbert(const ConfigKeys& keys);
void add_encoder_head(Transformer& model, const Head& head);
// Gemma 3's image encoder and its projection to `hidden`.
double siglip_parameters(const ConfigKeys& vision, std::int64_t hidden);

}  // namespace gpuwhy::hf_config
