// The flags of a serving engine.
#include <map>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/signs/prefill.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

const Iteration* iteration_of(const Scene& scene, const Launch& launch) {
  return iteration_at(scene.account.window.iterations, launch.event.start);
}

// The share of a matmul's time that goes to reading weights which more rows would share.
double reading_share(const Scene& scene, const Work& work) {
  const Roofs roofs = roofs_of(work, scene.account.peaks);
  return work.category == Category::matmul && roofs.memory_ns > roofs.math_ns ? 1 - roofs.math_ns / roofs.memory_ns : 0;
}

}  // namespace

std::optional<Candidate> propose::quantize_kv_cache(const Scene& scene) {
  auto change = from_rule(scene, Cause::kv_cache_bound, rules::kv_cache_bound);
  if (!change) return change;
  change->error = kUnmeasured;
  return change;
}

std::optional<Candidate> propose::tune_prefill(const Scene& scene) {
  const Account& account = scene.account;
  const std::vector<Index> matmuls = prefill_matmuls(account);
  if (matmuls.empty() || tune_kernels(scene)) return std::nullopt;
  const double best = best_roof_share(account, matmuls);
  const auto share_of = [&](Index i) {
    return roofs_of(account.works()[i], account.peaks).math_ns / account.works()[i].time_ns();
  };
  Candidate change(scene, {ActionId::tune_matmuls}, {Cause::prefill_bound});
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const auto work = static_cast<Index>(scene.launches()[i].work - account.works().data());
    if (std::ranges::binary_search(matmuls, work)) change[i].gpu = std::min(share_of(work) / best, 1.0);
  }
  const Index worst =
      std::ranges::max(matmuls, {}, [&](Index i) { return account.works()[i].time_ns() * (1 - share_of(i) / best); });
  if (account.works()[worst].kernel.experts) change.action = {ActionId::faster_experts};
  change.error = {0, kUnmeasured.high};
  change.reason =
      fmt::format("{} reaches {} of the peak, where another matmul of the prefill reaches {}.",
                  label_of(account, account.works()[worst]), format_percent(share_of(worst)), format_percent(best));
  change.caveat = "There may be no faster kernel for it.";
  return change;
}

// Steps that all stop at the same, largest number of tokens have met the limit. Twice that halves their launches.
std::optional<Candidate> propose::larger_chunks(const Scene& scene) {
  constexpr int kFewestFull = 3;
  std::map<std::int64_t, int> steps;  // by tokens
  std::int64_t full = 0;
  bool cut = false;
  for (const Iteration& iteration : scene.account.window.iterations) {
    const Batch& batch = iteration.batch;
    if (batch.engine == Engine::none || batch.phase == Phase::decode || !batch.tokens) continue;
    // Prompts that are all of one length look alike too, but then each follows a step that decodes.
    cut = cut || (full > 0 && full == *batch.tokens && (&iteration - 1)->batch.tokens == full);
    full = std::max(full, *batch.tokens);
    ++steps[*batch.tokens];
  }
  if (steps[full] < kFewestFull || !cut || full == 0) return std::nullopt;
  Candidate change(scene, {ActionId::larger_chunks, Resize{full, 2 * full}},
                   {Cause::launch_bound, Cause::decode_bound});
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    const Iteration* iteration = iteration_of(scene, launch);
    if (iteration == nullptr || iteration->batch.phase == Phase::decode || iteration->batch.tokens != full) continue;
    change[i].host[Chore::launching] = change[i].gap = 0.5;
    change[i].gpu = 1 - std::min(reading_share(scene, *launch.work), 0.5);
  }
  change.error = kUnmeasured;
  change.reason = fmt::format("{} stop at {} tokens, too few to keep the GPU's math busy.",
                              format_count(steps[full], "prefill step"), format_count(full));
  change.caveat = "Replies wait longer for each token while a prompt is read.";
  return change;
}

// A prefill reads the weights anyway, so the decode step that it held back could share them.
std::optional<Candidate> propose::mix_prefill(const Scene& scene) {
  const std::vector<Iteration>& iterations = scene.account.window.iterations;
  const auto is_mixed = [](const Iteration& each) { return each.batch.phase == Phase::mixed; };
  if (scene.program.engine == Engine::none || std::ranges::any_of(iterations, is_mixed)) return std::nullopt;
  const auto was_held = [&](const Iteration& each) {
    return each.batch.phase == Phase::decode && &each != iterations.data() &&
           (&each - 1)->batch.phase == Phase::prefill && !(&each - 1)->after_rest;
  };
  Candidate change(scene, {ActionId::mix_prefill}, {Cause::decode_bound});
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Iteration* iteration = iteration_of(scene, scene.launches()[i]);
    if (iteration != nullptr && was_held(*iteration))
      change[i].gpu = 1 - reading_share(scene, *scene.launches()[i].work);
  }
  change.error = kUnmeasured;
  change.reason = fmt::format("Replies stood still for {}, and then read the same weights again.",
                              format_count(std::ranges::count_if(iterations, was_held), "prefill"));
  return change;
}

}  // namespace gpuwhy
