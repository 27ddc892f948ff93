#include "analysis/calculators/mfu.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

// The backward pass costs two forward passes.
double forward_passes(const ModelRun& model_run) { return model_run.mode == RunMode::training ? 3 : 1; }

// Unlike a window, chunks lie at fixed places: each is a causal triangle, and the newest token sees only the last.
double chunked_share(double chunk, double seq_len, RunMode mode) {
  const double earlier_chunks = std::ceil(seq_len / chunk) - 1;
  const double last = seq_len - earlier_chunks * chunk;
  if (mode == RunMode::decode) return last / seq_len;
  return (earlier_chunks * chunk * chunk + last * last) / 2 / (seq_len * seq_len);
}

// The share of the T x T score matrix that the masks leave; in decoding, of the cache that the new token reads.
double unmasked_share(const Transformer& model, double seq_len, RunMode mode) {
  const auto layer_share = [&](double window) {
    const double reach = std::min(1.0, window / seq_len);
    return mode == RunMode::decode || !model.causal ? reach : reach - reach * reach / 2;
  };
  const double sliding = 1.0 * model.sliding_layers / model.layers, chunked = 1.0 * model.chunked_layers / model.layers;
  const double in_chunks = chunked > 0 ? chunked * chunked_share(model.chunk_size, seq_len, mode) : 0;
  return sliding * layer_share(model.sliding_window) + in_chunks +
         std::max(0.0, 1 - sliding - chunked) * layer_share(seq_len);
}

// An input embedding that is not also the output layer is a table look-up: no matmul, and one row read per token.
double lookup_parameters(const Transformer& model) {
  return model.tied && model.predicts_tokens ? 0 : model.embedding_parameters();
}

std::optional<double> weight_bytes_read(const Transformer& model, const DecodeSetup& setup) {
  const std::optional<QuantizedWeights> quantized =
      model.quantization ? model.quantization->weights : QuantizedWeights();
  if (!quantized) return std::nullopt;
  const auto bytes = [&](double parameters, const StoredWeights& stored) {
    return std::max(0.0, parameters - stored.parameters) * setup.weight_bytes + stored.bytes;
  };
  const double others =
      model.parameters() - model.vision_parameters - lookup_parameters(model) - model.expert_parameters();
  if (!model.experts) return bytes(others, quantized->others);
  // With even routing, this is the chance that no token of the batch picks a given expert.
  const double skipped = std::pow(1 - 1.0 * model.experts->per_token / model.experts->count, setup.batch);
  return bytes(others, quantized->others) + bytes(model.expert_parameters(), quantized->experts) * (1 - skipped);
}

}  // namespace

ModelRun ModelRun::of(const Transformer& model) {
  return {.model = model,
          .parameters = model.parameters(),
          .active_parameters = model.active_parameters(),
          .layers = model.layers,
          .attention_width = model.attention_width()};
}

double ModelRun::weight_flops() const { return forward_passes(*this) * 2 * active_parameters; }

double ModelRun::attention_flops() const {
  return counts_attention() ? forward_passes(*this) * 4 * *layers * *attention_width * *seq_len : 0;
}

std::string ModelRun::formula() const {
  if (mode == RunMode::training) return counts_attention() ? "6N + 12LWT" : "6N";
  return counts_attention() ? "2N + 4LWT" : "2N";
}

Mfu mfu_of(const ModelRun& model_run, double tokens_per_second_per_gpu, double peak_tflops) {
  const auto share = [&](double flops_per_token) {
    return flops_per_token * tokens_per_second_per_gpu / (peak_tflops * 1e12);
  };
  Mfu result{.tflops_per_gpu = model_run.flops() * tokens_per_second_per_gpu / 1e12, .mfu = share(model_run.flops())};
  if (model_run.counts_attention()) result.without_attention = share(model_run.weight_flops());
  if (!model_run.model) return result;
  if (const double lookup = lookup_parameters(*model_run.model); lookup > 0) {
    result.without_input_embedding = share(model_run.flops() - forward_passes(model_run) * 2 * lookup);
  }
  const double unmasked = model_run.seq_len ? unmasked_share(*model_run.model, *model_run.seq_len, model_run.mode) : 1;
  if (unmasked < 1) {
    result.without_masked_attention = share(model_run.weight_flops() + model_run.attention_flops() * unmasked);
  }
  return result;
}

double recompute_factor(const ModelRun& model_run, Recompute recompute) {
  if (recompute == Recompute::none) return 1;
  const double repeated = recompute == Recompute::full ? model_run.flops() : model_run.attention_flops();
  return 1 + repeated / 3 / model_run.flops();
}

DecodeTraffic decode_traffic(const ModelRun& model_run, const DecodeSetup& setup) {
  if (!model_run.model) return {.weight_bytes = model_run.active_parameters * setup.weight_bytes};
  const Transformer& model = *model_run.model;
  DecodeTraffic traffic{.weight_bytes = weight_bytes_read(model, setup)};
  if (model_run.seq_len) {
    const double tokens = setup.batch * *model_run.seq_len * unmasked_share(model, *model_run.seq_len, RunMode::decode);
    traffic.cache_bytes = tokens * model.layers * model.cached_elements_per_token_and_layer() * setup.cache_bytes;
  }
  return traffic;
}

std::optional<Mfu> MfuAnswer::mfu() const {
  if (!tokens_per_second || !peak_tflops) return std::nullopt;
  return mfu_of(model_run, *tokens_per_second / gpus, *peak_tflops);
}

std::optional<double> MfuAnswer::hfu(Recompute what) const {
  const std::optional<Mfu> result = mfu();
  if (!result || model_run.mode != RunMode::training) return std::nullopt;
  return result->mfu * recompute_factor(model_run, what);
}

std::optional<double> MfuAnswer::bandwidth_utilization() const {
  if (model_run.mode != RunMode::decode || !tokens_per_second || !peak_gbps) return std::nullopt;
  const std::optional<double> bytes = decode_traffic(model_run, decode).total();
  if (!bytes) return std::nullopt;
  const double steps_per_second = *tokens_per_second / decode.batch;
  return *bytes * steps_per_second / (gpus * *peak_gbps * 1e9);
}

}  // namespace gpuwhy
