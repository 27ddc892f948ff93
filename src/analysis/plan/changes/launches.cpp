// A host that launches less, or waits less.
#include <map>
#include <set>

#include "analysis/findings/signs/uncaptured.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kReplayedHost = 0.03;
constexpr double kGapInGraph = 0.3;
constexpr double kHostWithoutAnomalyMode = 0.25;  // it also takes a Python stack for each forward operator

// Whether the steps launch many different grids, as they do for inputs of changing sizes.
bool shapes_vary(const Scene& scene) {
  constexpr double kMostKinds = 1.5;  // in all steps together, over those in one
  if (scene.script.window.steps.size() < 3) return false;
  std::map<Index, std::set<std::pair<NameId, Index>>> by_step;
  std::set<std::pair<NameId, Index>> all;
  for (const Launch& launch : scene.launches()) {
    by_step[launch.step].emplace(launch.event.name, launch.event.geometry);
    all.emplace(launch.event.name, launch.event.geometry);
  }
  std::size_t most = 0;
  for (const auto& [step, kinds] : by_step) most = std::max(most, kinds.size());
  return static_cast<double>(all.size()) > kMostKinds * static_cast<double>(most);
}

}  // namespace

std::optional<Candidate> propose::cuda_graphs(const Scene& scene) {
  const bool announced = scene.account.window.is_served();
  const std::optional<Resize> sizes = uncaptured_batches(scene.account);
  const auto is_eager = [&](const Launch& launch) {
    const Iteration* step = iteration_at(scene.account.window.iterations, launch.event.start);
    return !launch.event.in_graph && (!announced || (step != nullptr && step->batch.phase == Phase::decode));
  };
  const double eager = scene.count(is_eager);
  const bool varies = scene.patterns.depends_on_data || !scene.patterns.generation.tokens.empty() || shapes_vary(scene);
  if (!scene.script.has_host || (announced ? !sizes : 2 * eager < static_cast<double>(scene.launches().size())))
    return std::nullopt;
  // An engine pads its batches to the sizes that it captured.
  if ((varies && !scene.program.serves) || propose::jit(scene)) return std::nullopt;
  if (scene.host_ns(Chore::allocating) > 0) return std::nullopt;
  Candidate change(scene, {ActionId::cuda_graphs}, {Cause::launch_bound});
  if (sizes) change.action.parameters = *sizes;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    const bool after_wait = scene.launches()[i == 0 ? scene.launches().size() - 1 : i - 1].awaited;
    if (launch.work->lane == Lane::transfer || !is_eager(launch) || after_wait) continue;
    change[i].host[Chore::launching] = kReplayedHost;
    change[i].gap = kGapInGraph;
  }
  change.at_model_call = true;
  change.reason = fmt::format("The host cannot keep up with {}, averaging {}.", scene.count_text(eager, "kernel"),
                              format_duration(scene.gpu_ns() / static_cast<double>(scene.launches().size())));
  return change;
}

// The host's work between graphs stays, and can only run beside them.
std::optional<Candidate> propose::prepare_ahead(const Scene& scene) {
  const Finding* gaps = scene.finding(Cause::launch_bound);
  if (gaps != nullptr && gaps->actions[0].action.id != ActionId::prepare_ahead) gaps = nullptr;
  // An engine's stalls are its scheduler's.
  if (scene.program.engine != Engine::none && scene.finding(Cause::input_stall) != nullptr)
    gaps = scene.finding(Cause::input_stall);
  if (gaps == nullptr) return std::nullopt;
  Candidate change(scene, {ActionId::prepare_ahead}, {gaps->cause, Cause::launch_bound, Cause::host_sync});
  for (Edit& edit : change.edits.of) edit.unawaited = true;
  const auto replay = std::ranges::find_if(scene.launches(), [](const Launch& l) { return l.event.in_graph; });
  if (replay != scene.launches().end()) change.site = scene.account.timeline.replay_site(replay->event);
  change.error = kUnmeasured;
  change.reason = gaps->summary;
  return change;
}

// The waits of a selection, of a loop over tokens or experts and of anomaly mode are not the user's to remove.
std::optional<Candidate> propose::fewer_syncs(const Scene& scene) {
  const Patterns& patterns = scene.patterns;
  if (!patterns.generation.tokens.empty() || !patterns.expert_loops.empty() || !patterns.nan_checks.empty())
    return std::nullopt;
  const std::optional<Proposal> syncs = rules::host_sync(scene.account, all_time_of(scene.account));
  if (!syncs || syncs->claims.empty() || scene.program.serves || prepare_ahead(scene)) return std::nullopt;

  constexpr std::uint64_t kLargestBytes = 1 << 16;  // a larger copy is an input or a result
  const std::vector<Launch>& launches = scene.launches();
  Candidate change(scene, syncs->main().action, {Cause::host_sync});
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const std::span after = std::span(launches).subspan(i + 1, std::min(kFurthestSelection, launches.size() - i - 1));
    const bool frees = !after.empty() && after[0].after_free;
    const bool bulk = launches[i].work->lane == Lane::transfer && launches[i].event.bytes > kLargestBytes;
    if (!launches[i].awaited || bulk || frees || std::ranges::count(after, Role::select, &Launch::role) > 0) continue;
    change[i].unawaited = true;
    if (launches[i].work->lane == Lane::transfer) change[i].remove();
  }
  change.error = kLooselyModelled;
  change.reason = syncs->finding.summary;
  return change;
}

std::optional<Candidate> propose::no_anomaly_mode(const Scene& scene) {
  const std::vector<Run>& checks = scene.patterns.nan_checks;
  if (checks.empty()) return std::nullopt;
  Candidate change(scene, {ActionId::no_anomaly_mode}, {Cause::host_sync, Cause::launch_bound});
  for (Edit& edit : change.edits.of) edit.host[Chore::launching] = kHostWithoutAnomalyMode;
  for (const Run check : checks) {
    for (std::size_t i = check.first; i < check.last; ++i) change[i].remove();
  }
  change.at_model_call = true;
  change.reason = fmt::format("The backward pass checks {} for NaN, and waits for the GPU after each.",
                              scene.count_text(static_cast<double>(checks.size()), "gradient"));
  return change;
}

}  // namespace gpuwhy
