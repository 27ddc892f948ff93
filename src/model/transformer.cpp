#include "model/transformer.hpp"

namespace gpuwhy {
namespace {

double feed_forward(const Transformer& model, std::int64_t width) {
  return (model.gated ? 3.0 : 2.0) * model.hidden * width;
}

double attention(const Transformer& model) {
  const double hidden = model.hidden;
  const double query_width = 1.0 * model.heads * model.head_dim;
  const double output = hidden * model.heads * model.value_dim;
  const double to_cache = hidden * model.cached_elements_per_token_and_layer();
  if (!model.latent) return hidden * query_width + to_cache + output;

  const LatentAttention& latent = *model.latent;
  const double query = latent.query_rank == 0 ? hidden * query_width : latent.query_rank * (hidden + query_width);
  const double from_cache = 1.0 * latent.kv_rank * model.heads * (model.head_dim - latent.rope_dim + model.value_dim);
  return query + to_cache + from_cache + output;
}

}  // namespace

double Transformer::expert_parameters() const {
  if (!experts) return 0;
  return (feed_forward(*this, experts->width) + experts->bias_parameters) * experts->count *
         std::ssize(experts->layers);
}

double Transformer::parameters() const {
  const Experts sparse = experts.value_or(Experts{});
  const std::int64_t sparse_layers = std::ssize(sparse.layers);
  const double embeddings = embedding_parameters() * (predicts_tokens && !tied ? 2 : 1);
  const double dense = feed_forward(*this, ffn_width) * (layers - sparse_layers);
  const double shared_and_router = feed_forward(*this, sparse.shared_width) + 1.0 * hidden * sparse.count;
  return embeddings + attention(*this) * layers + dense + shared_and_router * sparse_layers + expert_parameters() +
         other_parameters + vision_parameters;
}

double Transformer::active_parameters() const {
  const double unused = experts ? expert_parameters() / experts->count * (experts->count - experts->per_token) : 0;
  return parameters() - unused - vision_parameters;
}

double Transformer::cached_elements_per_token_and_layer() const {
  return latent ? 1.0 * latent->kv_rank + latent->rope_dim : 1.0 * kv_heads * (head_dim + value_dim);
}

}  // namespace gpuwhy
