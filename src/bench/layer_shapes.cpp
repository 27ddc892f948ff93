#include "bench/benchmarks.hpp"

namespace gpuwhy::bench {
namespace {

LayerShape gpt_layer(const char* name, std::int64_t width, std::int64_t heads) {
  return layer_of({.family = name,
                   .hidden = width,
                   .heads = heads,
                   .kv_heads = heads,
                   .head_dim = width / heads,
                   .value_dim = width / heads,
                   .ffn_width = 4 * width,
                   .gated = false});
}

// Queries, keys and values come from one matmul wherever they have the same input.
std::vector<Projection> attention_inputs(const Transformer& model) {
  const std::int64_t queries = model.heads * model.head_dim;
  if (!model.latent) return {{model.hidden, queries + model.kv_heads * (model.head_dim + model.value_dim)}};
  const LatentAttention& latent = *model.latent;
  const bool low_rank = latent.query_rank > 0;
  std::vector<Projection> projections{
      {model.hidden, (low_rank ? latent.query_rank : queries) + latent.kv_rank + latent.rope_dim},
      {latent.kv_rank, model.heads * (model.head_dim - latent.rope_dim + model.value_dim)}};
  if (low_rank) projections.push_back({latent.query_rank, queries});
  return projections;
}

}  // namespace

std::vector<LayerShape> gpt_layers() {
  return {gpt_layer("GPT-2", 768, 12),       gpt_layer("GPT-2 medium", 1024, 16), gpt_layer("GPT-2 XL", 1600, 25),
          gpt_layer("GPT-3 2.7B", 2560, 32), gpt_layer("GPT-3 6.7B", 4096, 32),   gpt_layer("GPT-3 175B", 12288, 96)};
}

LayerShape layer_of(const Transformer& model) {
  LayerShape layer{model.family, model.hidden, attention_inputs(model), model.heads, model.head_dim, model.value_dim};
  layer.projections.push_back({model.heads * model.value_dim, model.hidden});
  const auto feed_forward = [&](std::int64_t width, std::int64_t copies, std::int64_t visits) {
    if (width == 0) return;
    layer.projections.push_back({model.hidden, (model.gated ? 2 : 1) * width, copies, visits});
    layer.projections.push_back({width, model.hidden, copies, visits});
  };
  if (model.experts) feed_forward(model.experts->width, model.experts->count, model.experts->per_token);
  feed_forward(model.experts ? model.experts->shared_width : model.ffn_width, 1, 1);
  return layer;
}

}  // namespace gpuwhy::bench
