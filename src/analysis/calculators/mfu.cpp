#include "analysis/calculators/mfu.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

// The backward pass costs two forward passes.
double forward_passes(const Workload& workload) { return workload.pass == Pass::training ? 3 : 1; }

// The share of the T x T score matrix that the masks leave; in decoding, of the cache that the new token reads.
double unmasked_share(const Transformer& model, double seq_len, Pass pass) {
  const auto layer_share = [&](double window) {
    const double reach = std::min(1.0, window / seq_len);
    return pass == Pass::decode || !model.causal ? reach : reach - reach * reach / 2;
  };
  const double sliding = 1.0 * model.sliding_layers / model.layers;
  return sliding * layer_share(model.sliding_window) + (1 - sliding) * layer_share(seq_len);
}

// An input embedding that is not also the output layer is a table look-up: no matmul, and one row read per token.
double lookup_parameters(const Transformer& model) {
  return model.tied && model.predicts_tokens ? 0 : model.embedding_parameters();
}

}  // namespace

Workload Workload::of(const Transformer& model) {
  return {.model = model,
          .parameters = model.parameters(),
          .active_parameters = model.active_parameters(),
          .layers = model.layers,
          .attention_width = model.attention_width()};
}

double Workload::weight_flops() const { return forward_passes(*this) * 2 * active_parameters; }

double Workload::attention_flops() const {
  return counts_attention() ? forward_passes(*this) * 4 * *layers * *attention_width * *seq_len : 0;
}

std::string Workload::formula() const {
  if (pass == Pass::training) return counts_attention() ? "6N + 12LWT" : "6N";
  return counts_attention() ? "2N + 4LWT" : "2N";
}

Mfu mfu_of(const Workload& workload, double tokens_per_second_per_gpu, double peak_tflops) {
  const auto share = [&](double flops_per_token) {
    return flops_per_token * tokens_per_second_per_gpu / (peak_tflops * 1e12);
  };
  Mfu result{.tflops_per_gpu = workload.flops() * tokens_per_second_per_gpu / 1e12, .mfu = share(workload.flops())};
  if (workload.counts_attention()) result.without_attention = share(workload.weight_flops());
  if (!workload.model) return result;
  if (const double lookup = lookup_parameters(*workload.model); lookup > 0) {
    result.without_input_embedding = share(workload.flops() - forward_passes(workload) * 2 * lookup);
  }
  const double unmasked = workload.seq_len ? unmasked_share(*workload.model, *workload.seq_len, workload.pass) : 1;
  if (unmasked < 1) {
    result.without_masked_attention = share(workload.weight_flops() + workload.attention_flops() * unmasked);
  }
  return result;
}

double recompute_factor(const Workload& workload, Recompute recompute) {
  if (recompute == Recompute::none) return 1;
  const double repeated = recompute == Recompute::full ? workload.flops() : workload.attention_flops();
  return 1 + repeated / 3 / workload.flops();
}

DecodeTraffic decode_traffic(const Workload& workload, const DecodeSetup& setup) {
  if (!workload.model) return {.weight_bytes = workload.active_parameters * setup.weight_bytes};
  const Transformer& model = *workload.model;
  double read = model.parameters() - model.vision_parameters - lookup_parameters(model);
  if (model.experts) {
    // With even routing, this is the chance that no token of the batch picks a given expert.
    const double skipped = std::pow(1 - 1.0 * model.experts->per_token / model.experts->count, setup.batch);
    read -= model.expert_parameters() * skipped;
  }
  DecodeTraffic traffic{.weight_bytes = read * setup.weight_bytes};
  if (workload.seq_len) {
    const double tokens = setup.batch * *workload.seq_len * unmasked_share(model, *workload.seq_len, Pass::decode);
    traffic.cache_bytes = tokens * model.layers * model.cached_elements_per_token_and_layer() * setup.cache_bytes;
  }
  return traffic;
}

std::optional<Mfu> MfuAnswer::mfu() const {
  if (!tokens_per_second || !peak_tflops) return std::nullopt;
  return mfu_of(workload, *tokens_per_second / gpus, *peak_tflops);
}

std::optional<double> MfuAnswer::hfu(Recompute what) const {
  const std::optional<Mfu> result = mfu();
  if (!result || workload.pass != Pass::training) return std::nullopt;
  return result->mfu * recompute_factor(workload, what);
}

std::optional<double> MfuAnswer::bandwidth_utilization() const {
  if (workload.pass != Pass::decode || !tokens_per_second || !peak_gbps) return std::nullopt;
  const double steps_per_second = *tokens_per_second / decode.batch;
  return decode_traffic(workload, decode).total() * steps_per_second / (gpus * *peak_gbps * 1e9);
}

}  // namespace gpuwhy
