// Better kernels for the same math, and shorter collectives. Most take their model from a finding's rule.
#include "analysis/account/roofline.hpp"
#include "analysis/findings/signs/written_attention.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// These causes may be a symptom of an earlier one, so they count only where their own finding stands.
std::optional<Candidate> from_finding(const Scene& scene, Cause cause, Rule* rule) {
  if (scene.finding(cause) == nullptr) return std::nullopt;
  std::optional<Candidate> change = from_rule(scene, cause, rule);
  if (change) change->error = kUnmeasured;
  return change;
}

// The fix shortens nothing but the exposed collectives.
std::optional<Candidate> of_collectives(const Scene& scene, Cause cause, Rule* rule) {
  std::optional<Candidate> change = from_finding(scene, cause, rule);
  if (!change) return change;
  double touched_ns = 0;
  for (const Claim& claim : rule(scene.account, all_time_of(scene.account)).value_or(Proposal()).claims)
    touched_ns += claim.gain.high_ns;
  change->most = touched_ns / scene.account.length_ns();
  return change;
}

// The user cannot change the code, or the grid, of a library's norm or convolution.
std::optional<Candidate> in_own_kernels(const Scene& scene, std::optional<Candidate> change) {
  for (std::size_t i = 0; change && i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    const Category category = launch.work->category;
    const bool by_shape = change->action.id == ActionId::batch_matmuls || change->action.id == ActionId::split_rows;
    const bool generated = framework_of_kernel(scene.name_of(launch)) != Framework::none &&
                           framework_of_kernel(scene.name_of(launch)) != Framework::numba;
    const bool closed =
        category == Category::norm || category == Category::convolution || category == Category::attention;
    const bool xla_tiles_it =
        change->action.id == ActionId::split_rows && framework_of_kernel(scene.name_of(launch)) == Framework::jax;
    if (closed || xla_tiles_it || (!by_shape && (generated || category == Category::matmul))) (*change)[i] = {};
  }
  return change;
}

}  // namespace

std::optional<Candidate> propose::sdpa(const Scene& scene) {
  constexpr double kFusedLaunches = 0.3;
  auto change = from_rule(scene, Cause::unfused_attention, [](const Account& account, const Unclaimed& unclaimed) {
    return fuse_attention(account, unclaimed, Softmaxes::eager_or_compiled);
  });
  if (!change) return change;
  if (scene.program.framework == Framework::jax) change->error = kUnmeasured;
  for (Edit& edit : change->edits.of) {
    if (edit.gpu < 1 - kFusedLaunches) edit.host[Chore::launching] = edit.gap = kFusedLaunches;
  }
  return change;
}

std::optional<Candidate> propose::pad_dimension(const Scene& scene) {
  auto change = from_rule(scene, Cause::misaligned_shapes, rules::misaligned_shapes);
  // cuDNN runs some convolutions as matmuls over the pixels of an image, and nobody can pad those.
  const bool convolves = scene.count([](const Launch& l) { return l.work->category == Category::convolution; }) > 0;
  if (change && convolves && !std::holds_alternative<Resize>(change->action.parameters)) return std::nullopt;
  return change;
}

std::optional<Candidate> propose::spread_grid(const Scene& scene) {
  return in_own_kernels(scene, from_finding(scene, Cause::small_grid, rules::small_grid));
}

std::optional<Candidate> propose::fill_waves(const Scene& scene) {
  return from_finding(scene, Cause::wave_quantization, rules::wave_quantization);
}

std::optional<Candidate> propose::coalesce(const Scene& scene) {
  return in_own_kernels(scene, from_finding(scene, Cause::uncoalesced, rules::uncoalesced));
}

std::optional<Candidate> propose::converge(const Scene& scene) {
  return in_own_kernels(scene, from_finding(scene, Cause::divergence, rules::divergence));
}

std::optional<Candidate> propose::balance_ranks(const Scene& scene) {
  return of_collectives(scene, Cause::straggler, rules::straggler);
}

std::optional<Candidate> propose::overlap_collectives(const Scene& scene) {
  return of_collectives(scene, Cause::exposed_communication, rules::exposed_communication);
}

// A long matmul or attention that no other cause explains, and that loses most of its time to neither roof.
std::optional<Candidate> propose::tune_kernels(const Scene& scene) {
  constexpr double kShortestCallNs = 100'000, kFarFromRoof = 2;
  constexpr double kTunedMatmul = 1.3, kTunedAttention = 2;  // times a good matmul
  const auto factor_of = [&](const Work& work) {
    const bool odd = work.kernel.unaligned || work.cost.unaligned_size != 0;
    const bool attention = work.category == Category::attention;
    const auto good = work.pipe >= (attention ? Precision::fp16 : Precision::tf32)
                          ? good_ns(work, scene.account.peaks, *work.pipe)
                          : std::nullopt;
    if (!good || odd || work.scaled || work.time_ns() < kShortestCallNs * work.calls) return 1.0;
    const double after = *good * (attention ? kTunedAttention : kTunedMatmul);
    const auto unexplained = static_cast<double>(work.ledger[Line::inefficient]);
    return work.time_ns() > kFarFromRoof * after && 2 * unexplained > work.own_ns() ? after / work.time_ns() : 1;
  };
  const auto saved_in = [&](Category category) {
    double ns = 0;
    for (const Launch& l : scene.launches())
      ns += l.work->category == category ? l.gpu_ns * (1 - factor_of(*l.work)) : 0;
    return ns;
  };
  const bool attention = saved_in(Category::attention) > saved_in(Category::matmul);
  Candidate change(scene, {attention ? ActionId::faster_attention : ActionId::tune_matmuls}, {});
  const Work* worst = nullptr;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Work& work = *scene.launches()[i].work;
    if (work.category != (attention ? Category::attention : Category::matmul)) continue;
    change[i].gpu = factor_of(work);
    if (change[i].gpu < 1 && (worst == nullptr || work.own_ns() > worst->own_ns())) worst = &work;
  }
  if (worst == nullptr) return std::nullopt;
  if (worst->kernel.experts) change.action = {ActionId::faster_experts};
  change.error = {0, kUnmeasured.high};
  change.reason =
      fmt::format("{} reaches {} of its roof, and nothing in its sizes explains that.", label_of(scene.account, *worst),
                  format_percent(roofs_of(*worst, scene.account.peaks).binding_ns() / worst->time_ns()));
  change.caveat = "There may be no faster kernel for it.";
  return change;
}

}  // namespace gpuwhy
