#include <algorithm>
#include <memory>

#include "analysis/calculators/gemm.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "cli/flags/gpu_flags.hpp"
#include "cli/flags/model_flags.hpp"
#include "present/calculators.hpp"

namespace gpuwhy {
namespace {

struct MfuFlags {
  ModelFlags model;
  GpuFlags gpu;
  std::optional<double> tokens_per_second;
  std::optional<std::int64_t> gpus;
  std::optional<std::string> recompute;
  bool decode = false;
  std::optional<double> batch;
  std::optional<double> weight_bits;
  std::optional<double> kv_bits;
  bool json = false;
};

Recompute recompute_named(const std::string& name, const ModelRun& model_run) {
  if (model_run.mode != RunMode::training) throw Error("--recompute applies only to training", "leave it out");
  if (name == "none") return Recompute::none;
  if (name == "full") return Recompute::full;
  if (name != "attention") throw bad_value("--recompute", name, "use none, attention or full");
  if (!model_run.counts_attention()) {
    throw Error("--recompute attention needs the size of attention",
                "give --seq-len, and either --config or --layers and --attention-width");
  }
  return Recompute::attention;
}

// The flags overrule what the config says of quantization, which is then taken out of the model.
DecodeSetup decode_setup(const MfuFlags& flags, Precision math, ModelRun& model_run) {
  DecodeSetup setup{.batch = flags.batch.value_or(1),
                    .weight_bytes = flags.weight_bits ? *flags.weight_bits / 8 : element_bytes(math),
                    .cache_bytes = flags.kv_bits.value_or(16) / 8};
  if (!model_run.model || !model_run.model->quantization) return setup;
  std::optional<Quantization>& quantization = model_run.model->quantization;
  setup.cache_bytes = flags.kv_bits.value_or(quantization->cache_bits.value_or(16)) / 8;
  if (flags.weight_bits) quantization.reset();
  // --dtype fp8 is then the math of the quantized layers, and says nothing of the others.
  if (quantization) setup.weight_bytes = std::max(setup.weight_bytes, 2.0);
  return setup;
}

MfuAnswer answer_for(const MfuFlags& flags) {
  const std::optional<ModelRun> model_run = flags.model.model_run();
  if (!model_run) throw Error("no model was given", "add --config config.json or --parameters N");
  if (!flags.decode && (flags.batch || flags.weight_bits || flags.kv_bits)) {
    throw Error("--batch, --weight-bits and --kv-bits apply only to decoding", "add --decode, or leave them out");
  }
  const Peaks peaks = flags.gpu.peaks();
  if (flags.tokens_per_second && !peaks.reference_tflops() && !(flags.decode && peaks.memory_gbps)) {
    throw Error("the GPU's peak is not known", "add --gpu NAME or --peak-tflops N");
  }
  MfuAnswer answer{.model_run = *model_run,
                   .gpu = peaks.spec != nullptr ? std::string(peaks.spec->name) : "",
                   .gpus = static_cast<double>(flags.gpus.value_or(1)),
                   .tokens_per_second = flags.tokens_per_second,
                   .peak_tflops = peaks.reference_tflops(),
                   .peak_gbps = peaks.memory_gbps};
  if (flags.decode) {
    answer.model_run.mode = RunMode::decode;
    answer.decode = decode_setup(flags, peaks.reference, answer.model_run);
  }
  if (flags.recompute) answer.recompute = recompute_named(*flags.recompute, answer.model_run);
  return answer;
}

void refuse_impossible(const MfuAnswer& answer) {
  const auto check = [](std::string_view what, std::optional<double> share, const std::string& remedy) {
    if (!share || *share <= 1) return;
    throw Error(fmt::format("{} of {:.1f}% is over 100%, so an input is wrong", what, *share * 100), remedy);
  };
  if (const std::optional<Mfu> result = answer.mfu()) {
    std::string remedy = "check that --tokens-per-second is the total of --gpus GPUs, and that --dtype is right";
    if (answer.model_run.mode == RunMode::training) remedy += "; for inference add --forward-only or --decode";
    if (result->without_masked_attention && *result->without_masked_attention <= 1) {
      remedy += fmt::format("\nIf they are right, the kernels skip masked attention, which leaves {:.1f}%.",
                            *result->without_masked_attention * 100);
    }
    check("an MFU", result->mfu, remedy);
  }
  check("an HFU", answer.hfu(answer.recompute.value_or(Recompute::none)), "check --recompute and --gpus");
  check("a bandwidth utilization", answer.bandwidth_utilization(),
        "check --batch, --weight-bits and --gpus; speculative decoding yields several tokens per step");
}

}  // namespace

Command mfu_command() {
  const auto flags = std::make_shared<MfuFlags>();
  Command command{
      .name = "mfu",
      .summary = "Model FLOPs utilization, from a model and its tokens per second",
      .examples = {
          "gpuwhy mfu --config config.json --seq-len 8192 --tokens-per-second 60000 --gpus 8 --gpu h100-sxm",
          "gpuwhy mfu --parameters 540B --tokens-per-second 238300 --gpus 6144 --peak-tflops 275",
          "gpuwhy mfu --config config.json --decode --batch 8 --seq-len 2048 --tokens-per-second 900 --gpu h200"}};
  std::vector<Option>& options = command.options;
  flags->model.add_to(options);
  options.push_back({"--tokens-per-second", "N", "Of the whole job, over all its GPUs", &flags->tokens_per_second});
  options.push_back({"--gpus", "N", "How many GPUs the job uses (default 1)", &flags->gpus});
  flags->gpu.add_to(options);
  options.push_back({"--recompute", "WHAT", "Activation recomputation: none, attention or full", &flags->recompute});
  options.push_back({"--decode", "", "The job generates tokens: show bandwidth utilization", &flags->decode});
  options.push_back(
      {"--batch", "N", "Sequences that one copy of the model decodes together (default 1)", &flags->batch});
  options.push_back({"--weight-bits", "N", "Bits per weight in decoding (default: as the config says, or --dtype)",
                     &flags->weight_bits});
  options.push_back(
      {"--kv-bits", "N", "Bits per element of the KV cache (default: as the config says, or 16)", &flags->kv_bits});
  options.push_back({"--json", "", "Print JSON", &flags->json});
  command.run = [flags] {
    const MfuAnswer answer = answer_for(*flags);
    refuse_impossible(answer);
    print_result(flags->json ? mfu_json(answer) : render_mfu(answer, Console::of(stdout)));
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
