#include "import/config/hf_config/matrices.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace gpuwhy::hf_config {
namespace {

// An empty name is of a matrix that is fused into the one before it, or that the family lacks.
struct ModuleNames {
  std::string layers = "model.layers";
  std::string query = "self_attn.q_proj", key = "self_attn.k_proj", value = "self_attn.v_proj";
  std::string output = "self_attn.o_proj";
  std::string block = "mlp", shared = "shared_expert";
  std::string up = "up_proj", gate = "gate_proj", down = "down_proj";
};

ModuleNames module_names(const std::string& family) {
  const ModuleNames classic{"transformer.h", "attn.c_attn", "", "", "attn.c_proj", "mlp", "", "c_fc", "", "c_proj"};
  ModuleNames names = family == "gpt2" || family == "qwen" ? classic : ModuleNames();
  if (family == "qwen") {
    names.up = "w1";
    names.gate = "w2";
  }
  if (family == "llama4") names.block = "feed_forward";
  if (family.starts_with("deepseek") || family == "kimi_k2") names.shared = "shared_experts";
  if (family == "mixtral") return {.block = "block_sparse_moe", .up = "w3", .gate = "w1", .down = "w2"};
  if (family == "phi3")
    return {.query = "self_attn.qkv_proj", .key = "", .value = "", .up = "gate_up_proj", .gate = ""};
  return names;
}

class LayerMatrices {
 public:
  LayerMatrices(const Transformer& model, std::vector<WeightMatrix>& matrices)
      : model_(model), names_(module_names(model.family)), hidden_(model.hidden), matrices_(matrices) {}

  void add_layer(std::int64_t layer) {
    prefix_ = fmt::format("{}.{}.", names_.layers, layer);
    model_.latent ? add_latent_projections(*model_.latent) : add_projections();
    add(names_.output, 1.0 * model_.heads * model_.value_dim, hidden_);
    if (!model_.experts || !std::ranges::binary_search(model_.experts->layers, layer)) {
      return add_block(names_.block, model_.ffn_width);
    }
    add_block(names_.block + ".experts.0", model_.experts->width, /*routed=*/true);
    if (model_.experts->shared_width > 0) {
      add_block(names_.block + '.' + names_.shared, model_.experts->shared_width);
    }
  }

 private:
  void add(const std::string& name, double inputs, double outputs, bool routed = false) {
    if (name.empty()) {
      matrices_.back().outputs += outputs;
    } else {
      matrices_.push_back({prefix_ + name, inputs, outputs, routed});
    }
  }

  void add_projections() {
    add(names_.query, hidden_, 1.0 * model_.heads * model_.head_dim);
    add(names_.key, hidden_, 1.0 * model_.kv_heads * model_.head_dim);
    add(names_.value, hidden_, 1.0 * model_.kv_heads * model_.value_dim);
  }

  void add_latent_projections(const LatentAttention& latent) {
    const double query_width = 1.0 * model_.heads * model_.head_dim;
    if (latent.query_rank == 0) {
      add(names_.query, hidden_, query_width);
    } else {
      add("self_attn.q_a_proj", hidden_, latent.query_rank);
      add("self_attn.q_b_proj", latent.query_rank, query_width);
    }
    add("self_attn.kv_a_proj_with_mqa", hidden_, model_.cached_elements_per_token_and_layer());
    add("self_attn.kv_b_proj", latent.kv_rank,
        1.0 * model_.heads * (model_.head_dim - latent.rope_dim + model_.value_dim));
  }

  void add_block(const std::string& block, double width, bool routed = false) {
    add(block + '.' + names_.up, hidden_, width, routed);
    if (model_.gated) add(names_.gate.empty() ? "" : block + '.' + names_.gate, hidden_, width, routed);
    add(block + '.' + names_.down, width, hidden_, routed);
  }

  const Transformer& model_;
  ModuleNames names_;
  double hidden_;
  std::vector<WeightMatrix>& matrices_;
  std::string prefix_;
};

}  // namespace

std::vector<WeightMatrix> matrices_of(const Transformer& model) {
  std::vector<WeightMatrix> matrices;
  LayerMatrices layers(model, matrices);
  for (std::int64_t layer = 0; layer < model.layers; ++layer) layers.add_layer(layer);
  if (model.predicts_tokens && !model.tied) {
    matrices.push_back({"lm_head", 1.0 * model.hidden, 1.0 * model.vocabulary});
  }
  return matrices;
}

std::vector<std::string> multimodal_names(const std::string& name) {
  constexpr std::string_view kTrunk = "model.";
  std::vector<std::string> names{name, "language_model." + name};
  if (name.starts_with(kTrunk)) names.push_back("model.language_model." + name.substr(kTrunk.size()));
  return names;
}

}  // namespace gpuwhy::hf_config
