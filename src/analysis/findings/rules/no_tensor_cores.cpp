// Matmuls, convolutions and attention in FP32.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/attention_fallback.hpp"
#include "analysis/findings/signs/program_signs.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

// How much slower than a good matmul these still are on tensor cores.
constexpr double kConvolutionPenalty = 1.8;  // they convert layouts as they go
constexpr double kUnalignedPenalty = 6;
constexpr double kMostGuessedSpeedup = 6;
constexpr double kShortestMatmulCallNs = 8'000;  // a shorter kernel is mostly latency

Gain gain_of(const Work& work, double left_ns, const Peaks& peaks, Spread spread) {
  const std::optional<double> good = good_ns(work, peaks, Precision::fp16, 0.5);
  if (!good) {
    const double ratio = *peaks.of(Precision::fp16) / peaks.of(Precision::fp32).value_or(*peaks.of(Precision::fp16));
    const double speedup = std::clamp(ratio / 2, 1.0, kMostGuessedSpeedup);
    return guessed(left_ns, work.category == Category::matmul ? speedup : std::max(speedup / kConvolutionPenalty, 1.0));
  }
  // Tensor cores do nothing for a kernel that memory holds back.
  const Roofs roofs = roofs_of(work, peaks);
  if (roofs.memory_ns > roofs.math_ns) return {};
  const double penalty = work.category != Category::matmul ? kConvolutionPenalty
                         : work.cost.unaligned_size != 0   ? kUnalignedPenalty
                                                           : 1;
  return down_to(spread, left_ns, std::max(*good * penalty, work.calls * kShortestMatmulCallNs / 2));
}

}  // namespace

std::optional<Proposal> rules::no_tensor_cores(const Account& account, const Unclaimed& unclaimed) {
  if (account.peaks.reference != Precision::fp16 || !account.peaks.reference_tflops()) return std::nullopt;
  const bool fell_back = attention_fell_back(account);
  const bool amd = account.peaks.spec != nullptr && account.peaks.spec->vendor == Vendor::amd;
  const bool has_tf32 = account.peaks.of(Precision::tf32).has_value();
  const Action autocast{ActionId::autocast, half_type_of(account.peaks)};
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    if (fell_back && work.cost.gemm && work.cost.gemm->batch > 1) continue;
    if (work.cost.depthwise || contains(account.timeline.name(work.parts[0].name), "depthwise")) continue;
    const bool fp32_data =
        work.cost.precision ? work.cost.precision == Precision::fp32 : work.kernel.element_bytes != 2;
    if (!does_matrix_math(work.category) || work.pipe != Precision::fp32 || !fp32_data || work.kernel.matrix_vector ||
        work.time_ns() < kShortestMatmulCallNs * work.calls) {
      continue;
    }
    proposal.claim(i, Line::slow_precision, autocast,
                   gain_of(work, unclaimed.left_ns(i), account.peaks, spread_of(autocast)));
  }
  if (proposal.claims.empty()) return std::nullopt;

  const bool convolution = account.works()[proposal.main().work].category == Category::convolution;
  proposal.finding.summary =
      fmt::format("{} run in FP32{} for {}.", convolution ? "Convolutions" : "Matmuls",
                  amd ? ", far under the 16-bit rate of the matrix cores," : ", without tensor cores,",
                  time_per_step(account, claimed_works_ns(account, proposal)));
  proposal.finding.advise(autocast);
  if (has_tf32) proposal.finding.or_else({ActionId::tf32, convolution ? Tf32For::convolutions : Tf32For::matmuls});
  return proposal;
}

}  // namespace gpuwhy
