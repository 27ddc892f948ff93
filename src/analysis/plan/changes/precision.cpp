// Narrower numbers.
#include "analysis/account/roofline.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kUsualFp32Rate = 0.7;   // of the peak, for a kernel whose FLOPs are not known
constexpr double kFusedMathPenalty = 2;  // convolutions and attention, against a good matmul
constexpr double kOddSizePenalty = 6;
constexpr double kHalfOverTf32 = 2.2;
constexpr double kInConvolutions = 1.6;
constexpr double kCastsOnHost = 1.3;  // autocast launches a cast for each weight
// Norms, softmax and the residual stream stay FP32 under autocast. Between convolutions, all but batch norms narrow.
constexpr double kStreamingAfterAutocast = 0.85;
constexpr double kSlightShare = 0.2;

bool on_fp32_data(const Work& work) {
  if (work.pipe != Precision::fp32 && work.pipe != Precision::tf32) return false;
  return work.cost.precision ? work.cost.precision == Precision::fp32 : work.kernel.element_bytes != 2;
}

// The factor for the time of an FP32 kernel that has no tensor cores, once it runs on `pipe`.
double on_tensor_cores(const Launch& launch, const Peaks& peaks, Precision pipe) {
  const Work& work = *launch.work;
  const double narrowing = pipe == Precision::fp16 ? 0.5 : 1;
  if (work.kernel.matrix_vector || work.cost.depthwise) return sped_up(launch, 1 / narrowing);
  const double penalty = work.category != Category::matmul ? kFusedMathPenalty
                         : work.cost.unaligned_size != 0   ? kOddSizePenalty
                                                           : 1;
  const std::optional<double> good = good_ns(work, peaks, pipe, narrowing);
  const double by_rates = kUsualFp32Rate * peaks.of(Precision::fp32).value_or(0) / *peaks.good_tflops(pipe);
  return shortened_to(launch, launch.gpu_ns * penalty * (good ? *good / work.time_ns() : by_rates));
}

bool has_tensor_cores(const Peaks& peaks) {
  return peaks.reference == Precision::fp16 && peaks.reference_tflops() && peaks.of(Precision::fp32);
}

}  // namespace

std::optional<Candidate> propose::autocast(const Scene& scene) {
  const Peaks& peaks = scene.account.peaks;
  if (!has_tensor_cores(peaks)) return std::nullopt;
  const auto is_wide = [](const Launch& l) { return does_matrix_math(l.work->category) && on_fp32_data(*l.work); };
  const auto is_narrow = [](const Launch& l) { return l.does_math() && l.work->pipe >= Precision::fp16; };
  const double wide_ns = scene.gpu_ns(is_wide);
  // What a 16-bit model still does in FP32, it does on purpose.
  if (wide_ns <= kSmallestSaving * scene.gpu_ns() || scene.gpu_ns(is_narrow) > kSlightShare * wide_ns)
    return std::nullopt;

  const bool convolves =
      2 * scene.gpu_ns([](const Launch& l) { return l.work->category == Category::convolution; }) > wide_ns;
  Candidate change(scene, {ActionId::autocast, scene.program.half}, {Cause::no_tensor_cores, Cause::lower_precision});
  // Where cuDNN may use TF32, a convolution that still does not has a shape that tensor cores do not suit.
  const bool tf32_convolves = scene.count([](const Launch& l) {
    return l.work->category == Category::convolution && l.work->pipe == Precision::tf32;
  }) > 0;
  double tf32_ns = 0;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    if (!launch.is_kernel() || scene.in_optimizer(launch)) continue;
    const Category category = launch.kernel->category;
    if (scene.in_pytorch()) change[i].host[Chore::launching] = kCastsOnHost;
    if (is_wide(launch) && launch.work->pipe == Precision::tf32) {
      change[i].gpu = sped_up(launch, launch.work->category == Category::convolution ? kInConvolutions : kHalfOverTf32);
      tf32_ns += launch.gpu_ns;
    } else if (is_wide(launch) && launch.work->category == Category::convolution && tf32_convolves) {
      change[i].gpu = sped_up(launch, kInConvolutions);
    } else if (is_wide(launch)) {
      change[i].gpu = on_tensor_cores(launch, peaks, Precision::fp16);
    } else if (category == Category::elementwise || category == Category::copy || category == Category::reduction) {
      change[i].gpu = sped_up(launch, convolves || !scene.in_pytorch() ? 2 : 1 / kStreamingAfterAutocast);
    }
  }
  change.edits.narrows = change.at_model_call = true;
  change.reason =
      2 * tf32_ns > wide_ns
          ? fmt::format("Matrix math takes {} in TF32, at half the 16-bit rate.", scene.time_text(wide_ns))
          : fmt::format("Matrix math takes {} in FP32, far under the 16-bit rate.", scene.time_text(wide_ns));
  return change;
}

std::optional<Candidate> propose::tf32(const Scene& scene) {
  const Peaks& peaks = scene.account.peaks;
  if (!has_tensor_cores(peaks) || !peaks.of(Precision::tf32)) return std::nullopt;
  const auto time_on = [&](Precision pipe, Category category) {
    return scene.gpu_ns(
        [&](const Launch& l) { return l.work->category == category && l.work->pipe == pipe && on_fp32_data(*l.work); });
  };
  const bool convolutions =
      time_on(Precision::fp32, Category::convolution) > time_on(Precision::fp32, Category::matmul);
  if (convolutions && scene.count([](const Launch& l) { return l.does_math() && l.work->pipe >= Precision::fp16; }) > 0)
    return std::nullopt;
  const Category category = convolutions ? Category::convolution : Category::matmul;
  const double ns = time_on(Precision::fp32, category);
  // Where the flag is on, the library has found no better kernel for what is left.
  if (ns <= 0 || time_on(Precision::tf32, category) > kSlightShare * kSlightShare * ns) return std::nullopt;

  Candidate change(scene, {ActionId::tf32, convolutions ? Tf32For::convolutions : Tf32For::matmuls},
                   {Cause::no_tensor_cores});
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    const Work& work = *launch.work;
    if (work.category == category && work.pipe == Precision::fp32 && on_fp32_data(work))
      change[i].gpu = on_tensor_cores(launch, peaks, Precision::tf32);
  }
  change.edits.narrows = change.at_model_call = true;
  change.reason = fmt::format("{} take {} in FP32, without tensor cores.", convolutions ? "Convolutions" : "Matmuls",
                              scene.time_text(ns));
  return change;
}

// In training or around matrix math, the type of the activations is autocast's business or the model's own choice.
std::optional<Candidate> propose::narrow_activations(const Scene& scene) {
  if (scene.program.trains || scene.gpu_ns(&Launch::does_math) > kSlightShare / 2 * scene.gpu_ns()) return std::nullopt;
  auto change = from_rule(scene, Cause::lower_precision, rules::lower_precision, ActionId::narrow_activations);
  if (change) change->edits.narrows = true;
  if (change) change->error = kLooselyModelled;
  return change;
}

std::optional<Candidate> propose::no_fp64(const Scene& scene) {
  auto change = from_rule(scene, Cause::lower_precision, rules::lower_precision, ActionId::no_fp64);
  if (change) change->edits.narrows = true;
  return change;
}

std::optional<Candidate> propose::quantize_weights(const Scene& scene) {
  constexpr double kSpeedup = 1.7;  // 8-bit weights, less their scales and conversion
  const bool decodes = scene.program.serves || !scene.patterns.generation.tokens.empty();
  if (!decodes || scene.program.quantized) return std::nullopt;
  auto change = from_rule(scene, Cause::decode_bound, rules::decode_bound);
  for (std::size_t i = 0; change && i < scene.launches().size(); ++i) {
    if ((*change)[i].gpu < 1) (*change)[i].gpu = sped_up(scene.launches()[i], kSpeedup);
  }
  // In FP8, the math of a prefill gets faster too.
  if (auto prefill = from_rule(scene, Cause::prefill_bound, rules::prefill_bound, ActionId::quantize_weights)) {
    const auto saved_ns = [&](const Candidate& each) {
      double ns = 0;
      for (std::size_t i = 0; i < scene.launches().size(); ++i)
        ns += scene.launches()[i].gpu_ns * (1 - each.edits.of[i].gpu);
      return ns;
    };
    if (change && saved_ns(*change) > saved_ns(*prefill)) prefill->reason = change->reason;
    if (change) prefill->edits = together(std::vector<const Edits*>{&change->edits, &prefill->edits});
    prefill->causes.push_back(Cause::decode_bound);
    change = std::move(prefill);
  }
  if (!change) return change;
  change->action = {ActionId::quantize_weights};
  change->caveat.clear();
  change->error = kUnmeasured;
  change->edits.narrows = change->at_model_call = true;
  return change;
}

}  // namespace gpuwhy
