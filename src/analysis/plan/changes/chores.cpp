// Work on the host that keeps it from launching.
#include "analysis/findings/signs/feeding.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeftOnMainThread = 0.04;  // to take the result over

std::optional<Candidate> lighten(const Scene& scene, Chore chore, const Action& action, double left) {
  if (scene.host_ns(chore) <= 0) return std::nullopt;
  Candidate change(scene, action, {Cause::input_stall});
  for (Edit& edit : change.edits.of) edit.host[chore] = left;
  if (scene.script.window.steps.size() == 1) change.caveat = "One step cannot show whether this recurs.";
  return change;
}

}  // namespace

std::optional<Candidate> propose::loader_workers(const Scene& scene) {
  const bool has_some = scene.program.loader == Loader::with_workers;
  auto change = lighten(scene, Chore::loading, {ActionId::loader_workers, Resize{.to = kLoaderWorkers}},
                        has_some ? 0.3 : kLeftOnMainThread);
  if (!change) return change;
  const double ns = scene.host_ns(Chore::loading);
  if (has_some) change->error = kUnmeasured;
  if (!has_some) change->edits.least_ns = ns / kLoaderWorkers;
  change->reason = fmt::format("The main thread spends {} {}.", scene.time_text(ns),
                               has_some ? "waiting for the loader" : "loading data");
  return change;
}

std::optional<Candidate> propose::move_host_work(const Scene& scene) {
  // What the host does between tokens or experts, or between a download and an upload, is part of the model.
  const bool loops =
      !scene.patterns.generation.tokens.empty() || !scene.patterns.expert_loops.empty() || scene.program.serves;
  if (loops || !scene.patterns.round_trips.empty()) return std::nullopt;
  // Slow Python between two launches is no stall, and only stacks over several steps show a short one.
  const Finding* stall = scene.finding(Cause::input_stall);
  if (stall == nullptr && !(scene.program.has_stacks && scene.script.window.steps.size() >= 3)) return std::nullopt;
  const bool seen = scene.program.has_stacks || stall->actions[0].action.id == ActionId::move_host_work;
  auto change =
      lighten(scene, Chore::own_work, {seen ? ActionId::move_host_work : ActionId::find_host_work}, kLeftOnMainThread);
  if (!change) return change;
  change->error = kLooselyModelled;
  change->reason = fmt::format("The main thread spends {} on work of its own, and launches nothing meanwhile.",
                               scene.time_text(scene.host_ns(Chore::own_work)));
  return change;
}

std::optional<Candidate> propose::keep_allocator_cache(const Scene& scene) {
  if (!scene.patterns.round_trips.empty() && !scene.in_pytorch()) return std::nullopt;
  auto change = lighten(scene, Chore::allocating, {ActionId::keep_allocator_cache}, 0);
  if (!change) return change;
  const std::vector<Launch>& launches = scene.launches();
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i].after_free) (*change)[i == 0 ? launches.size() - 1 : i - 1].unawaited = true;
  }
  change->reason = fmt::format("Memory goes back to the driver and is allocated again, which takes the allocator {}.",
                               scene.time_text(scene.host_ns(Chore::allocating)));
  return change;
}

std::optional<Candidate> propose::fixed_shapes(const Scene& scene) {
  auto change = lighten(scene, Chore::compiling, {ActionId::fixed_shapes}, 0);
  if (!change) return change;
  change->error = kUnmeasured;
  change->reason = fmt::format("The host compiles or loads kernels in every step, for {}.",
                               scene.time_text(scene.host_ns(Chore::compiling)));
  return change;
}

}  // namespace gpuwhy
