// FP32 tensors cross memory where 16-bit ones would take half the time, TF32 does math at half the 16-bit rate, or FP64
// has crept in.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kShortestNarrowableCallNs = 8'000;  // a shorter kernel is mostly latency

double fp32_bytes_of(const Work& work) {
  if (work.has_shapes())
    return work.cost.precision == Precision::fp32 ? work.bytes().value_or(0) : work.cost.fp32_bytes * work.calls;
  return work.kernel.element_bytes == 4 ? work.bytes().value_or(0) : 0;
}

// Only operators with recorded types count: a program of its own kernels chose FP64 on purpose.
Proposal leave_fp64(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const bool fp64 = work.cost.precision == Precision::fp64 || 2 * work.cost.fp64_bytes > work.cost.bytes.value_or(0);
    if (!work.has_shapes() || !fp64) continue;
    const double left = unclaimed.left_ns(i);
    if (left < kShortestNarrowableCallNs * work.calls) continue;
    const bool math = does_matrix_math(work.category);
    const double after = math ? good_ns(work, account.peaks, Precision::fp16, 0.25).value_or(left / 2) : left / 2;
    proposal.shorten(i, math ? Line::slow_precision : Line::memory_bound, {ActionId::no_fp64}, left, after);
  }
  proposal.finding.summary =
      fmt::format("Operators run in FP64 for {}.", time_per_step(account, claimed_works_ns(account, proposal)));
  return proposal;
}

}  // namespace

std::optional<Proposal> rules::lower_precision(const Account& account, const Unclaimed& unclaimed) {
  const Peaks& peaks = account.peaks;
  if (peaks.reference != Precision::fp16 || !peaks.good_gbps()) return std::nullopt;
  const Action narrow{ActionId::narrow_activations};
  const Action autocast{ActionId::autocast, Dtype::bfloat16};  // every card with TF32 has it
  Proposal proposal;
  double bytes = 0;
  double tf32_ns = 0;

  const Work* tf32_example = nullptr;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    if (work.lane != Lane::compute || work.own_ns() <= 0 || work.time_ns() < kShortestNarrowableCallNs * work.calls)
      continue;
    const double left = unclaimed.left_ns(i);
    const Roofs roofs = roofs_of(work, peaks);
    const bool tf32 = work.pipe == Precision::tf32;
    const bool streams =
        streams_memory(work.category) || (work.pipe == Precision::fp32 && roofs.memory_ns > roofs.math_ns);
    // Master weights and optimizer state must stay FP32.
    if (!(tf32 || streams) || in_optimizer(account, work)) continue;

    // What earlier fixes took away no longer crosses memory.
    const double remaining = left / work.own_ns();
    double ns = fp32_bytes_of(work) * remaining / 2 / *peaks.good_gbps();
    if (tf32) ns = good_ns(work, peaks, Precision::tf32).value_or(0.8 * work.own_ns()) * remaining / 2;
    if (!tf32 && !work.cost.bytes && work.kernel.element_bytes == 4) ns = left / 3;
    ns = std::min(ns, left / 2);
    const Gain gain = about(spread_of(narrow), ns, left / 2);
    proposal.claim(i, tf32 ? Line::slow_precision : Line::memory_bound, tf32 ? autocast : narrow, gain);

    if (tf32 && (tf32_example == nullptr || work.own_ns() > tf32_example->own_ns())) tf32_example = &work;
    tf32_ns += tf32 ? ns : 0;
    bytes += tf32 ? 0 : fp32_bytes_of(work) * remaining;
  }
  if (Proposal fp64 = leave_fp64(account, unclaimed); fp64.claimed_ns() > proposal.claimed_ns()) return fp64;
  if (proposal.claims.empty()) return std::nullopt;

  Finding& finding = proposal.finding;
  if (2 * tf32_ns > proposal.claimed_ns()) {
    proposal.example = tf32_example;
    finding.summary = "Matrix math runs in TF32, at half the 16-bit rate and on tensors twice the size.";
    finding.advise(autocast);
    // Autocast narrows the activations too.
    for (Claim& claim : proposal.claims) claim.action = autocast;
    if (tf32_example->category == Category::convolution) finding.advise({ActionId::channels_last});
    return proposal;
  }
  finding.summary = fmt::format("Memory-bound kernels move {}FP32 data, which 16 bits would halve.",
                                bytes > 0 ? bytes_per_step(account, bytes) + " of " : "");
  finding.advise(narrow);
  return proposal;
}

}  // namespace gpuwhy
