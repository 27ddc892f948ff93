#include "base/format.hpp"
#include "import/config/hf_config/families.hpp"

namespace gpuwhy::hf_config {
namespace {

double linear(double inputs, double outputs) { return inputs * outputs + outputs; }

// Four attention biases, two feed-forward biases and two LayerNorms.
double layer_vectors(double hidden, double ffn_width) { return 4 * hidden + (ffn_width + hidden) + 4 * hidden; }

// Completes a model whose layers, hidden, heads and ffn_width are set.
Transformer finish(const ConfigKeys& keys, Transformer model, std::int64_t position_rows) {
  if (model.hidden % model.heads != 0) {
    keys.refuse(fmt::format("the hidden size {} is not a multiple of the {} heads", model.hidden, model.heads));
  }
  if (keys.flag_or("add_cross_attention", false)) keys.refuse("cross-attention is not supported");
  model.kv_heads = model.heads;
  model.head_dim = model.value_dim = model.hidden / model.heads;
  model.gated = false;
  model.vocabulary = keys.size({"vocab_size"});
  model.tied = keys.flag_or("tie_word_embeddings", true);
  const double outer_norm = 2.0 * model.hidden;
  model.other_parameters =
      layer_vectors(model.hidden, model.ffn_width) * model.layers + 1.0 * position_rows * model.hidden + outer_norm;
  return model;
}

}  // namespace

Transformer read_gpt2(const ConfigKeys& keys) {
  Transformer model;
  model.layers = keys.size({"n_layer", "num_hidden_layers"});
  model.hidden = keys.size({"n_embd", "hidden_size"});
  model.heads = keys.size({"n_head", "num_attention_heads"});
  model.ffn_width = keys.has("n_inner") ? keys.size({"n_inner"}) : 4 * model.hidden;
  return finish(keys, model, keys.count_or("n_positions", keys.count_or("max_position_embeddings", 1024)));
}

Transformer read_bert(const ConfigKeys& keys) {
  Transformer model{.causal = false};
  model.layers = keys.size({"num_hidden_layers"});
  model.hidden = keys.size({"hidden_size"});
  model.heads = keys.size({"num_attention_heads"});
  model.ffn_width = keys.size({"intermediate_size"});
  return finish(keys, model, keys.count_or("max_position_embeddings", 512) + keys.count_or("type_vocab_size", 2));
}

Transformer read_distilbert(const ConfigKeys& keys) {
  Transformer model{.causal = false};
  model.layers = keys.size({"n_layers"});
  model.hidden = keys.size({"dim"});
  model.heads = keys.size({"n_heads"});
  model.ffn_width = keys.size({"hidden_dim"});
  return finish(keys, model, keys.count_or("max_position_embeddings", 512));
}

void add_encoder_head(Transformer& model, const Head& head) {
  const double pooler = linear(model.hidden, model.hidden);
  const double token_transform = linear(model.hidden, model.hidden) + 2.0 * model.hidden + model.vocabulary;
  model.predicts_tokens = head.kind == Head::Kind::tokens || head.kind == Head::Kind::pretraining;
  switch (head.kind) {
    case Head::Kind::unstated:
    case Head::Kind::none:
      if (model.family != "distilbert") model.other_parameters += pooler;
      break;
    case Head::Kind::tokens:
      model.other_parameters += token_transform;
      break;
    case Head::Kind::pretraining:
      model.other_parameters += token_transform + pooler + linear(model.hidden, 2);
      break;
    case Head::Kind::sequence_labels:
      model.other_parameters += pooler + linear(model.hidden, head.labels);
      break;
    case Head::Kind::token_labels:
      model.other_parameters += linear(model.hidden, head.labels);
      break;
  }
}

double siglip_parameters(const ConfigKeys& vision, std::int64_t hidden) {
  const double width = vision.size({"hidden_size"});
  const double ffn_width = vision.size({"intermediate_size"});
  const std::int64_t patch = vision.size({"patch_size"});
  const std::int64_t patches_per_side = vision.size({"image_size"}) / patch;
  const double embeddings = linear(3.0 * patch * patch, width) + width * patches_per_side * patches_per_side;
  const double layer = 4 * width * width + 2 * width * ffn_width + layer_vectors(width, ffn_width);
  const double final_norm = 2 * width;
  const double projection = width * hidden + width;
  return embeddings + layer * vision.size({"num_hidden_layers"}) + final_norm + projection;
}

}  // namespace gpuwhy::hf_config
