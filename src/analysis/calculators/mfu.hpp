// Model FLOPs utilization as the PaLM paper defines it (arXiv:2204.02311, appendix B), and its relatives.
#pragma once

#include <optional>
#include <string>

#include "base/named_enum.hpp"
#include "model/transformer.hpp"

namespace gpuwhy {

// What LLM training typically reaches.
inline constexpr double kTypicalMfuLow = 0.35;
inline constexpr double kTypicalMfuHigh = 0.45;

GPUWHY_NAMED_ENUM(RunMode, training, forward, decode);
// The part of the forward pass that training runs twice, to save memory.
GPUWHY_NAMED_ENUM(Recompute, none, attention, full);

// A model as far as it is known: from a config, or from a few numbers.
struct ModelRun {
  std::optional<Transformer> model;
  double parameters = 0;
  double active_parameters = 0;  // the N of the formula
  std::optional<double> layers;
  std::optional<double> attention_width;
  std::optional<double> seq_len;  // for decoding, the tokens already in the cache
  RunMode mode = RunMode::training;

  static ModelRun of(const Transformer& model);
  bool counts_attention() const { return layers && attention_width && seq_len; }
  // Per token. The attention term is 0 where it is not counted.
  double weight_flops() const;
  double attention_flops() const;
  double flops() const { return weight_flops() + attention_flops(); }
  std::string formula() const;  // "6N + 12LWT"
};

struct Mfu {
  double tflops_per_gpu = 0;
  double mfu = 0;
  // Under the other conventions in use; unknown where one makes no difference or cannot be worked out.
  std::optional<double> without_attention;
  std::optional<double> without_input_embedding;
  std::optional<double> without_masked_attention;  // causal, sliding-window and chunk masks
};

Mfu mfu_of(const ModelRun& model_run, double tokens_per_second_per_gpu, double peak_tflops);

// Hardware FLOPs utilization over MFU.
double recompute_factor(const ModelRun& model_run, Recompute recompute);

struct DecodeSetup {
  double batch = 1;         // sequences that one copy of the model decodes together
  double weight_bytes = 2;  // of a weight that is not quantized
  double cache_bytes = 2;
};

// The least that one decoding step reads from memory.
struct DecodeTraffic {
  std::optional<double> weight_bytes;  // unknown if they are quantized in an unknown way
  std::optional<double> cache_bytes;   // needs a config and a sequence length

  std::optional<double> total() const {
    return weight_bytes ? std::optional(*weight_bytes + cache_bytes.value_or(0)) : std::nullopt;
  }
};

DecodeTraffic decode_traffic(const ModelRun& model_run, const DecodeSetup& setup);

// Everything that `gpuwhy mfu` shows.
struct MfuAnswer {
  ModelRun model_run;
  std::string gpu;  // empty if only a peak was given
  double gpus = 1;
  std::optional<double> tokens_per_second;  // over all GPUs
  std::optional<double> peak_tflops;
  std::optional<double> peak_gbps;
  std::optional<Recompute> recompute;
  DecodeSetup decode;

  std::optional<Mfu> mfu() const;
  std::optional<double> hfu(Recompute what) const;
  std::optional<double> bandwidth_utilization() const;  // of decoding
};

}  // namespace gpuwhy
