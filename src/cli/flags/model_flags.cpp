#include "cli/flags/model_flags.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/config/hf_config/hf_config.hpp"

namespace gpuwhy {
namespace {

// "8e9", "8B" or "124M".
double parameter_count(const std::string& text) {
  constexpr std::string_view kSuffixes = "kmbt";
  std::string digits = lower(trim(text));
  const std::size_t suffix = digits.empty() ? std::string_view::npos : kSuffixes.find(digits.back());
  if (suffix != std::string_view::npos) digits.pop_back();
  const double scale = suffix == std::string_view::npos ? 1 : std::pow(1000.0, static_cast<double>(suffix + 1));
  const double count = parse_number(digits).value_or(0) * scale;
  if (count < 1000 || count > 1e15) {
    throw bad_value("--parameters", text, "give a count from 1K to 1000T, such as 8B or 8e9");
  }
  return std::round(count);
}

}  // namespace

void ModelFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--config", "FILE", "The model's config.json from Hugging Face, or its folder", &config});
  options.push_back(
      {"--parameters", "N", "Instead of --config: the parameters that a token uses, such as 8B", &parameters});
  options.push_back({"--layers", "N", "With --parameters: the number of layers", &layers});
  options.push_back({"--attention-width", "N", "With --parameters: heads times head size", &attention_width});
  options.push_back({"--seq-len", "N", "Tokens in each sequence", &seq_len});
  options.push_back({"--forward-only", "", "The model runs no backward pass: inference or evaluation", &forward_only});
}

std::optional<ModelRun> ModelFlags::model_run() const {
  if (!config && !parameters) {
    if (!layers && !attention_width && !seq_len && !forward_only) return std::nullopt;
    throw Error("no model was given", "add --config config.json or --parameters N");
  }
  if (config && (parameters || layers || attention_width)) {
    throw Error("--config already gives the parameters, layers and attention width", "give either it or those flags");
  }
  if (layers.has_value() != attention_width.has_value()) {
    throw Error("--layers and --attention-width go together", "give both to count attention, or neither");
  }
  ModelRun model_run;
  if (config) {
    model_run = ModelRun::of(read_model_config(*config));
  } else {
    model_run.parameters = model_run.active_parameters = parameter_count(*parameters);
    model_run.layers = layers;
    model_run.attention_width = attention_width;
  }
  model_run.seq_len = seq_len;
  model_run.mode = forward_only ? RunMode::forward : RunMode::training;
  return model_run;
}

void ThroughputFlags::add_to(std::vector<Option>& options) {
  options.push_back({"--tokens-per-step", "N", "Tokens that one GPU processes in a step, for MFU", &tokens_per_step});
  options.push_back({"--gpus", "N", "--tokens-per-step is the total of this many GPUs (default 1)", &gpus});
  model.add_to(options);
}

ThroughputOptions ThroughputFlags::options() const {
  if (gpus && !tokens_per_step) {
    throw Error("--gpus only divides --tokens-per-step", "give that too; to name the GPU, use --gpu");
  }
  ThroughputOptions options{.model_run = model.model_run()};
  if (tokens_per_step) options.tokens_per_step = *tokens_per_step / static_cast<double>(gpus.value_or(1));
  return options;
}

}  // namespace gpuwhy
