#include "analysis/job/throughput.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// What is wrong, or nothing.
std::string measure(GpuReport& gpu, std::optional<double> tokens, const std::optional<ModelRun>& model_run) {
  if (!tokens) return model_run ? "MFU needs --tokens-per-step" : "";
  if (gpu.steps() == 0 || gpu.timeline->window_ns <= 0) {
    return "tokens per second and MFU need steps, and none were found; give the rate to gpuwhy mfu instead";
  }
  gpu.throughput = Throughput{.tokens_per_second = *tokens * kSecond / gpu.per_step(gpu.timeline->window_ns)};
  if (!model_run) return {};
  const std::optional<double> peak = gpu.peaks.reference_tflops();
  if (!peak) return "MFU needs the GPU's peak: add --gpu or --peak-tflops";
  const double mfu = mfu_of(*model_run, gpu.throughput->tokens_per_second, *peak).mfu;
  if (mfu > 1) {
    return fmt::format(
        "an MFU of {:.0f}% is over 100%, so an input is wrong: check the model, that --tokens-per-step "
        "is the total of --gpus GPUs, and whether the job needs --forward-only",
        mfu * 100);
  }
  gpu.throughput->mfu = mfu;
  gpu.throughput->convention = model_run->formula();
  // MFU counts causal attention in full, where kernels do half of it, so it may exceed useful math but never double it.
  const double useful = 1.0 * ((*gpu.ledger)[Line::useful] + (*gpu.ledger)[Line::unknown]) / gpu.timeline->window_ns;
  if (mfu > 2 * useful) return "MFU is over twice the math that the kernels did: check the model and --tokens-per-step";
  std::vector<std::string> missing;
  if (!model_run->layers) missing.emplace_back("--layers");
  if (!model_run->attention_width) missing.emplace_back("--attention-width");
  if (!model_run->seq_len) missing.emplace_back("--seq-len");
  return missing.empty() ? "" : "MFU leaves attention out; it needs " + join(missing, ", ");
}

}  // namespace

void add_throughput(Report& report, std::span<const Recording> recordings, const ThroughputOptions& options) {
  std::string problem;
  for (GpuReport& gpu : report.gpus) {
    const std::optional<double> recorded = recordings[gpu.recording].tokens_per_step;
    const std::string own =
        measure(gpu, options.tokens_per_step ? options.tokens_per_step : recorded, options.model_run);
    // A GPU that took no part in the job is no problem as long as another did.
    const auto measured = [](const GpuReport& each) { return each.throughput.has_value(); };
    if (gpu.throughput || std::none_of(report.gpus.begin(), report.gpus.end(), measured)) problem = own;
  }
  if (!problem.empty()) report.warnings.add({WarningId::no_throughput, problem});
}

}  // namespace gpuwhy
