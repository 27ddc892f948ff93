#include "cli/flags/throughput_flags.hpp"

#include "base/error.hpp"

namespace gpuwhy {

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
