// Matmuls of a few rows read a whole weight matrix to do next to no math with it.
#include <algorithm>
#include <set>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/generated_attention.hpp"
#include "analysis/findings/signs/program_signs.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastMemoryLead = 3;    // the memory roof's time over the math roof's
constexpr double kLeastRoofShare = 0.25;  // under this, latency holds the kernel back, not bandwidth
constexpr double kLeastWeightShare = 0.8;
constexpr int kWidestSkinnyTile = 32;
constexpr double kShortestDecodeCallNs = 5'000;

bool streams_weights(const Work& work, const Roofs& roofs) {
  if (!work.cost.bytes || !work.cost.flops) {
    const int tile = std::min(work.kernel.tile_m, work.kernel.tile_n);
    const bool skinny = work.kernel.matrix_vector || (tile > 0 && tile < kWidestSkinnyTile);
    return skinny && work.time_ns() >= kShortestDecodeCallNs * work.calls;
  }
  if (roofs.memory_ns < kLeastMemoryLead * roofs.math_ns || roofs.memory_ns < kLeastRoofShare * work.time_ns())
    return false;
  if (!work.cost.gemm) return true;
  const GemmShape& shape = *work.cost.gemm;
  // A batch of such products is attention over a cache, which more requests only make larger.
  return shape.batch == 1 && 1.0 * shape.k * std::max(shape.m, shape.n) >= kLeastWeightShare * shape.elements() &&
         std::max(shape.m, shape.n) <= 256 * shape.k;
}

bool in_backward(const Account& account, const Work& work) {
  return account.timeline.site_of(work.range).pass == Pass::backward;
}

// The row counts of the matmuls that have rows enough.
std::set<std::int64_t> large_batches(const Account& account) {
  std::set<std::int64_t> rows;
  for (const Work& work : account.works()) {
    const Roofs roofs = roofs_of(work, account.peaks);
    if (work.cost.gemm && roofs.math_ns > roofs.memory_ns) rows.insert(work.cost.gemm->m);
  }
  return rows;
}

// An adapter, a router or a small head has small weights: what it streams is a large batch of activations.
bool streams_activations(const Account& account, const Work& work, const std::set<std::int64_t>& batches) {
  if (!work.cost.gemm) return false;
  const GemmShape& shape = *work.cost.gemm;
  return (shape.m > shape.n && batches.contains(shape.m)) || (batches.contains(shape.k) && in_backward(account, work));
}

Action more_requests(const Window& window) {
  std::int64_t most = 0;
  for (const Iteration& step : window.iterations)
    most = std::max(most, step.batch.engine == Engine::none ? 0 : step.batch.requests);
  return most > 0 ? Action{ActionId::batch_requests, Resize{most, 2 * most}} : Action{ActionId::batch_requests};
}

}  // namespace

std::optional<Proposal> rules::decode_bound(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  const std::set<std::int64_t> batches = large_batches(account);
  const bool training =
      std::ranges::any_of(account.works(), [&](const Work& work) { return in_backward(account, work); });
  const Action batch = training ? Action{ActionId::less_accumulation} : more_requests(account.window);
  std::set<Index> over_scores;
  for (const auto& run : generated_attentions(account)) {
    for (const Call* call : run) over_scores.insert(call->work);
  }
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const Roofs roofs = roofs_of(work, account.peaks);
    if (work.category != Category::matmul || !streams_weights(work, roofs)) continue;
    if (streams_activations(account, work, batches) || over_scores.contains(i)) continue;

    const double left = unclaimed.left_ns(i);
    if (!work.cost.bytes || !work.cost.flops) {
      proposal.claim(i, Line::unknown, batch, guessed(left, 2));
      continue;
    }
    // With enough rows the same tokens need only their math; with 8-bit weights alone, half the time.
    const auto rate = account.peaks.good_tflops(work.cost.precision.value_or(Precision::fp16));
    const double ns = left - std::max(rate ? math_ns(work.flops().value_or(0), *rate) : 0, left / 16);
    proposal.claim(i, Line::memory_bound, batch, {ns, std::min(ns, left / 2), ns});
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main().work];
  const std::string rows =
      main.cost.gemm ? format_count(std::min(main.cost.gemm->m, main.cost.gemm->n), "row") : "a few rows";
  proposal.finding.summary = fmt::format("Matmuls of {} spend {} reading weights, with next to no math for each byte.",
                                         rows, time_per_step(account, claimed_works_ns(account, proposal)));
  proposal.finding.advise(batch);
  if (!training && !is_quantized(account)) proposal.finding.or_else({ActionId::quantize_weights});
  proposal.finding.saving.basis = training ? SavingBasis::per_sample : SavingBasis::per_token;
  proposal.finding.caveat = training ? "The saving is in time per sample."
                                     : "The saving is in time per token: batching does not shorten one request.";
  return proposal;
}

}  // namespace gpuwhy
