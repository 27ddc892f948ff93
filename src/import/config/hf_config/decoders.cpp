#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "import/config/hf_config/families.hpp"

namespace gpuwhy::hf_config {
namespace {

// What a family does where its config is silent.
struct Habits {
  std::int64_t head_dim = 0;  // 0: hidden size over heads
  bool tied = false;
  bool qkv_bias = false;
  bool attention_bias = false;  // on the output projection too
  bool qk_norm = false;
  int norms_per_layer = 2;
  std::int64_t full_attention_every = 0;  // with a sliding window; 0: every layer slides
};

template <typename Test>
std::vector<std::int64_t> layers_where(const Transformer& model, const Test& holds) {
  std::vector<std::int64_t> layers;
  for (std::int64_t layer = 0; layer < model.layers; ++layer) {
    if (holds(layer)) layers.push_back(layer);
  }
  return layers;
}

std::set<double> listed_layers(const ConfigKeys& keys, const std::string& key) {
  std::set<double> layers;
  for (const nlohmann::json& layer : keys.list(key)) {
    if (layer.is_number()) layers.insert(layer.get<double>());
  }
  return layers;
}

void read_sliding_window(const ConfigKeys& keys, std::int64_t full_every, Transformer& model) {
  if (!keys.flag_or("use_sliding_window", true) || keys.count_or("sliding_window", 0) == 0) return;
  model.sliding_window = keys.size({"sliding_window"});
  const nlohmann::json kinds = keys.list("layer_types");
  if (!kinds.empty()) {
    model.sliding_layers = std::count(kinds.begin(), kinds.end(), "sliding_attention");
  } else if (full_every > 0) {
    model.sliding_layers = model.layers - model.layers / full_every;
  } else {
    model.sliding_layers = model.layers - keys.count_or("max_window_layers", 0);
  }
  model.sliding_layers = std::clamp<std::int64_t>(model.sliding_layers, 0, model.layers);
}

// Llama 4's layers with rotary positions are the chunked ones, and no_rope_layers has a 1 for each of those.
void read_chunks(const ConfigKeys& keys, Transformer& model) {
  if (keys.equals("attention_chunk_size", nullptr)) return;
  model.chunk_size = keys.count_or("attention_chunk_size", 8192);
  if (model.chunk_size == 0) return;
  const nlohmann::json kinds = keys.list("layer_types"), rotary = keys.list("no_rope_layers");
  const std::int64_t full_every = std::max<std::int64_t>(1, keys.count_or("no_rope_layer_interval", 4));
  const auto is_chunked = [&](std::int64_t layer) {
    if (kinds.is_array() && layer < std::ssize(kinds)) return kinds[layer] == "chunked_attention";
    if (rotary.is_array() && layer < std::ssize(rotary))
      return rotary[layer].is_boolean() ? rotary[layer].get<bool>() : rotary[layer] == 1;
    return (layer + 1) % full_every != 0;
  };
  model.chunked_layers = std::min(std::ssize(layers_where(model, is_chunked)), model.layers - model.sliding_layers);
}

Transformer read_decoder(const ConfigKeys& keys, const Habits& habits) {
  Transformer model;
  model.layers = keys.size({"num_hidden_layers"});
  model.hidden = keys.size({"hidden_size"});
  model.heads = keys.size({"num_attention_heads"});
  model.kv_heads = keys.size({"num_key_value_heads", "num_attention_heads"});
  model.head_dim = keys.count_or("head_dim", habits.head_dim != 0 ? habits.head_dim : model.hidden / model.heads);
  if (model.head_dim == 0) keys.refuse("the attention heads have size 0");
  model.value_dim = model.head_dim;
  model.ffn_width = keys.size({"intermediate_size"});
  model.vocabulary = keys.size({"vocab_size"});
  model.tied = keys.flag_or("tie_word_embeddings", habits.tied);
  read_sliding_window(keys, habits.full_attention_every, model);

  const bool attention_bias = keys.flag_or("attention_bias", habits.attention_bias);
  double per_layer = 1.0 * habits.norms_per_layer * model.hidden;
  if (habits.qkv_bias || attention_bias) per_layer += (model.heads + 2.0 * model.kv_heads) * model.head_dim;
  if (attention_bias && !habits.qkv_bias) per_layer += model.hidden;
  if (habits.qk_norm) per_layer += 2.0 * model.head_dim;
  if (keys.flag_or("mlp_bias", false)) per_layer += 2.0 * model.ffn_width + model.hidden;
  model.other_parameters = per_layer * model.layers + model.hidden;
  return model;
}

// On every layer, until the caller says otherwise.
Experts& add_experts(const ConfigKeys& keys, Transformer& model) {
  Experts experts{.layers = layers_where(model, [](std::int64_t) { return true; })};
  experts.count = keys.size({"num_local_experts", "num_experts", "n_routed_experts"});
  experts.per_token = keys.size({"num_experts_per_tok", "experts_per_token"});
  experts.width = keys.size({"moe_intermediate_size", "intermediate_size"});
  if (experts.per_token > experts.count) {
    keys.refuse(fmt::format("each token uses {} experts, but there are {}", experts.per_token, experts.count));
  }
  return model.experts.emplace(experts);
}

Experts& add_qwen_experts(const ConfigKeys& keys, Transformer& model) {
  Experts& experts = add_experts(keys, model);
  const std::int64_t step = std::max<std::int64_t>(1, keys.count_or("decoder_sparse_step", 1));
  const std::set<double> dense = listed_layers(keys, "mlp_only_layers");
  experts.layers =
      layers_where(model, [&](std::int64_t layer) { return (layer + 1) % step == 0 && !dense.contains(layer); });
  return experts;
}

void add_latent_attention(const ConfigKeys& keys, Transformer& model) {
  const LatentAttention latent{.query_rank = keys.count_or("q_lora_rank", 0),
                               .kv_rank = keys.size({"kv_lora_rank"}),
                               .rope_dim = keys.size({"qk_rope_head_dim"})};
  model.head_dim = keys.size({"qk_nope_head_dim"}) + latent.rope_dim;
  model.value_dim = keys.size({"v_head_dim"});
  model.latent = latent;
  model.other_parameters += (1.0 * latent.query_rank + latent.kv_rank) * model.layers;
  if (!keys.has("index_head_dim")) return;
  // DeepSeek-V3.2's indexer, which picks the tokens to attend to.
  const double heads = keys.size({"index_n_heads"});
  const double size = keys.size({"index_head_dim"});
  model.other_parameters +=
      (latent.query_rank * heads * size + model.hidden * (size + heads) + 2 * size) * model.layers;
  model.notes.emplace_back("Sparse attention is counted as if it were dense.");
}

}  // namespace

Transformer read_llama(const ConfigKeys& keys) { return read_decoder(keys, {}); }

Transformer read_llama4(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {.head_dim = 128});
  Experts& experts = add_experts(keys, model);
  experts.shared_width = experts.width;
  const std::int64_t step = std::max<std::int64_t>(1, keys.count_or("interleave_moe_layer_step", 1));
  const std::set<double> listed = listed_layers(keys, "moe_layers");
  experts.layers = layers_where(model, [&](std::int64_t layer) {
    return keys.has("moe_layers") ? listed.contains(layer) : (layer + 1) % step == 0;
  });
  read_chunks(keys, model);
  model.ffn_width = keys.size({"intermediate_size_mlp"});
  return model;
}

Transformer read_mixtral(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {});
  add_experts(keys, model);
  return model;
}

Transformer read_qwen(const ConfigKeys& keys) {
  if (!keys.flag_or("no_bias", true)) keys.refuse("no published Qwen 1 model has no_bias set to false");
  Transformer model = read_decoder(keys, {.head_dim = keys.count_or("kv_channels", 128), .qkv_bias = true});
  model.ffn_width /= 2;  // its intermediate_size counts the gate and the up projection together
  if (keys.has("visual")) model.notes.emplace_back("Only the language model is counted, not the image encoder.");
  return model;
}

Transformer read_qwen2(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {.qkv_bias = keys.flag_or("qkv_bias", true)});
  if (!keys.flag_or("use_sliding_window", false)) model.sliding_layers = 0;
  return model;
}

Transformer read_qwen2_moe(const ConfigKeys& keys) {
  Transformer model = read_qwen2(keys);
  Experts& experts = add_qwen_experts(keys, model);
  experts.shared_width = keys.count_or("shared_expert_intermediate_size", 0);
  model.other_parameters += 1.0 * model.hidden * std::ssize(experts.layers);  // the shared expert's gate
  return model;
}

Transformer read_qwen3(const ConfigKeys& keys) { return read_decoder(keys, {.head_dim = 128, .qk_norm = true}); }

Transformer read_qwen3_moe(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {.qk_norm = true});
  add_qwen_experts(keys, model);
  return model;
}

Transformer read_gemma(const ConfigKeys& keys) { return read_decoder(keys, {.head_dim = 256, .tied = true}); }

Transformer read_gemma2(const ConfigKeys& keys) {
  return read_decoder(keys, {.head_dim = 256, .tied = true, .norms_per_layer = 4, .full_attention_every = 2});
}

Transformer read_gemma3(const ConfigKeys& keys) {
  // The published multimodal configs leave out whatever equals these defaults.
  ConfigKeys filled = keys;
  filled.set_default("num_attention_heads", 8);
  filled.set_default("num_key_value_heads", 4);
  filled.set_default("vocab_size", 262208);
  return read_decoder(filled, {.head_dim = 256,
                               .tied = true,
                               .qk_norm = true,
                               .norms_per_layer = 4,
                               .full_attention_every = keys.count_or("sliding_window_pattern", 6)});
}

Transformer read_deepseek(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {});
  if (keys.has("kv_lora_rank")) add_latent_attention(keys, model);
  if (keys.has("n_routed_experts")) {
    Experts& experts = add_experts(keys, model);
    experts.shared_width = keys.count_or("n_shared_experts", 0) * experts.width;
    const std::int64_t step = std::max<std::int64_t>(1, keys.count_or("moe_layer_freq", 1));
    const std::int64_t first = keys.count_or("first_k_dense_replace", 0);
    experts.layers = layers_where(model, [&](std::int64_t layer) { return layer >= first && layer % step == 0; });
  }
  if (keys.count_or("num_nextn_predict_layers", 0) > 0) {
    model.notes.emplace_back("The multi-token prediction layer is not counted.");
  }
  return model;
}

Transformer read_gpt_oss(const ConfigKeys& keys) {
  Transformer model = read_decoder(keys, {.head_dim = 64, .attention_bias = true, .full_attention_every = 2});
  Experts& experts = add_experts(keys, model);
  experts.bias_parameters = 2 * experts.width + model.hidden;
  model.other_parameters += (1.0 * model.heads + experts.count) * model.layers;  // attention sinks, router biases
  return model;
}

}  // namespace gpuwhy::hf_config
