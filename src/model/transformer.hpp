// The sizes of a transformer, as a Hugging Face config.json gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy {

struct Experts {
  std::vector<std::int64_t> layers;  // that have them, in order; the others have a dense feed-forward block
  std::int64_t count = 0;
  std::int64_t per_token = 0;
  std::int64_t width = 0;
  std::int64_t shared_width = 0;     // of the experts that every token passes through, summed
  std::int64_t bias_parameters = 0;  // of each expert
};

// Queries, keys and values are expanded from low-rank projections, as in DeepSeek-V2.
struct LatentAttention {
  std::int64_t query_rank = 0;  // 0 if queries are projected directly
  std::int64_t kv_rank = 0;
  std::int64_t rope_dim = 0;  // the part of each key that all heads share
};

struct StoredWeights {
  double parameters = 0;
  double bytes = 0;  // with their scales and zero points
};

// Whatever is in neither part stays unquantized.
struct QuantizedWeights {
  StoredWeights experts;  // routed ones
  StoredWeights others;
};

struct Quantization {
  std::string method;                       // as the config names it; may be empty
  std::optional<QuantizedWeights> weights;  // unknown if the config is not understood
  std::optional<double> cache_bits;         // if it quantizes the KV cache too
};

struct Transformer {
  std::string family;  // the config's model_type
  bool causal = true;
  std::int64_t layers = 0;
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_dim = 0;  // of queries and keys
  std::int64_t value_dim = 0;
  std::int64_t ffn_width = 0;
  bool gated = true;  // three feed-forward matrices rather than two
  std::int64_t vocabulary = 0;
  bool predicts_tokens = true;  // ends in a [hidden, vocabulary] matmul
  bool tied = false;            // which reuses the input embedding
  std::optional<Experts> experts;
  std::optional<LatentAttention> latent;
  std::int64_t sliding_layers = 0;
  std::int64_t sliding_window = 0;
  std::int64_t chunked_layers = 0;  // in which a token attends only within its own chunk of the sequence
  std::int64_t chunk_size = 0;
  std::optional<Quantization> quantization;

  double other_parameters = 0;     // biases, norms, position embeddings, task heads
  double vision_parameters = 0;    // in the total, but no text token passes through them
  std::vector<std::string> notes;  // what the counts leave out

  double embedding_parameters() const { return 1.0 * vocabulary * hidden; }
  double expert_parameters() const;  // of all routed experts
  double parameters() const;
  // Those that one token uses, embeddings included.
  double active_parameters() const;
  // The mean of heads x query size and heads x value size.
  double attention_width() const { return heads * (head_dim + value_dim) / 2.0; }
  double cached_elements_per_token_and_layer() const;
};

}  // namespace gpuwhy
