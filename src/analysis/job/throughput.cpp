#include "analysis/job/throughput.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

struct Measured {
  std::optional<Throughput> throughput;
  std::string problem;
};

Measured measure(const Account& account, const ThroughputOptions& options) {
  const std::optional<ModelRun>& model_run = options.model_run;
  const auto tokens = options.tokens_per_step ? options.tokens_per_step : account.timeline.recording().tokens_per_step;
  if (!tokens) return {.problem = model_run ? "MFU needs --tokens-per-step" : ""};
  if (account.window.step_source == StepSource::named_range) return {};
  if (account.window.steps.empty() || account.length_ns() <= 0) {
    return {.problem =
                "tokens per second and MFU need steps, and none were found; give the rate to gpuwhy mfu instead"};
  }
  Throughput rate{*tokens * kSecond / (account.length_ns() / static_cast<double>(account.window.steps.size()))};
  if (!model_run) return {rate};
  const std::optional<double> peak = account.peaks.reference_tflops();
  if (!peak) return {rate, "MFU needs the GPU's peak: add --gpu or --peak-tflops"};
  const double mfu = mfu_of(*model_run, rate.tokens_per_second, *peak).mfu;
  if (mfu > 1) {
    return {rate,
            fmt::format("an MFU of {:.0f}% is over 100%, so an input is wrong: check the model, that --tokens-per-step "
                        "is the total of --gpus GPUs, and whether the job needs --forward-only",
                        mfu * 100)};
  }
  rate.mfu = mfu;
  rate.convention = model_run->formula();
  // MFU counts causal attention in full, where kernels do half of it, so it may exceed useful math but never double it.
  const double useful = 1.0 * (account.ledger[Line::useful] + account.ledger[Line::unknown]) / account.length_ns();
  if (mfu > 2 * useful)
    return {rate, "MFU is over twice the math that the kernels did: check the model and --tokens-per-step"};
  std::vector<std::string> missing;
  if (!model_run->layers) missing.emplace_back("--layers");
  if (!model_run->attention_width) missing.emplace_back("--attention-width");
  if (!model_run->seq_len) missing.emplace_back("--seq-len");
  return {rate, missing.empty() ? "" : "MFU leaves attention out; it needs " + join(missing, ", ")};
}

}  // namespace

Throughputs throughputs_of(const Job& job, const ThroughputOptions& options) {
  Throughputs all;
  Measured last;
  for (const Account& account : job.gpus) {
    const Measured own = measure(account, options);
    all.gpus.push_back(own.throughput);
    // A GPU that took no part in the job is no problem as long as another did.
    if (own.throughput || !last.throughput) last = own;
  }
  if (!last.problem.empty()) all.warnings.add({WarningId::no_throughput, last.problem});
  return all;
}

}  // namespace gpuwhy
