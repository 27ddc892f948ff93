// Python loops over tokens, experts and time steps.
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kCacheOnHost = 1.1;
constexpr double kGraphedToken = 0.15;  // of the host's time in the model: guards, inputs and the graph's launch
constexpr double kFusedInToken = 0.5;

// A matmul of one token reads its weights and nothing else.
double for_one_token(const Launch& launch, const Peaks& peaks) {
  constexpr double kUsualSpeedup = 16, kStreamingSpeedup = 100;
  const std::optional<GemmShape>& shape = launch.work->cost.gemm;
  if (!launch.does_math()) return sped_up(launch, kStreamingSpeedup);
  if (!shape || shape->batch > 1 || !peaks.good_gbps()) return sped_up(launch, kUsualSpeedup);
  const double bytes = 1.0 * shape->k * shape->n * std::max(launch.kernel->element_bytes, 2);
  return shortened_to(launch, bytes / *peaks.good_gbps());
}

}  // namespace

std::optional<Candidate> propose::kv_cache(const Scene& scene) {
  const Generation& generation = scene.patterns.generation;
  if (generation.tokens.empty() || generation.cached) return std::nullopt;
  Candidate change(scene, {ActionId::kv_cache}, {Cause::fusion});
  for (const Token& token : generation.tokens) {
    for (std::size_t i = token.model.first; i < token.model.last && !token.opens; ++i) {
      change[i].gpu = for_one_token(scene.launches()[i], scene.account.peaks);
      change[i].host[Chore::launching] = kCacheOnHost;
    }
  }
  change.at_model_call = true;
  change.error = kLooselyModelled;
  change.reason = "For each new token, the model runs over the whole sequence again.";
  return change;
}

std::optional<Candidate> propose::static_cache(const Scene& scene) {
  const Generation& generation = scene.patterns.generation;
  if (generation.tokens.empty() || !generation.cached || !scene.patterns.expert_loops.empty()) return std::nullopt;
  Candidate change(scene, {ActionId::static_cache}, {Cause::launch_bound, Cause::fusion});
  double launches = 0, tokens = 0;
  for (const Token& token : generation.tokens) {
    if (token.opens || scene.launches()[token.model.first].event.in_graph) continue;
    ++tokens;
    for (std::size_t i = token.model.first; i < token.model.last; ++i) {
      ++launches;
      change[i].host[Chore::launching] = change[i].gap = kGraphedToken;
      if (!scene.launches()[i].does_math()) change[i].gpu = kFusedInToken;
    }
  }
  if (tokens == 0) return std::nullopt;
  change.at_model_call = true;
  change.error = kLooselyModelled;
  change.reason =
      fmt::format("Generation runs eagerly, and the host launches {:.0f} kernels for each token.", launches / tokens);
  return change;
}

std::optional<Candidate> propose::grouped_experts(const Scene& scene) {
  constexpr double kGroupedLaunches = 40;  // in the place of one loop: sorting, the matmuls, and putting back in order
  constexpr double kSmallMatmulNs = 20'000, kSmallMatmulSpeedup = 1.7, kStreamingSpeedup = 4;
  if (scene.patterns.expert_loops.empty()) return std::nullopt;
  Candidate change(scene, {ActionId::grouped_experts},
                   {Cause::host_sync, Cause::launch_bound, Cause::fusion, Cause::small_grid});
  for (const Run loop : scene.patterns.expert_loops) {
    for (std::size_t i = loop.first; i < loop.last; ++i) {
      const Launch& launch = scene.launches()[i];
      change[i].host[Chore::launching] = change[i].gap =
          std::min(kGroupedLaunches / static_cast<double>(loop.last - loop.first), 1.0);
      change[i].unawaited = true;
      const double of_math = launch.gpu_ns < kSmallMatmulNs ? 1 / kSmallMatmulSpeedup : 1;
      change[i].gpu = launch.does_math() ? of_math : 1 / kStreamingSpeedup;
    }
  }
  change.reason = fmt::format("A loop runs {}, one at a time, and waits for the GPU to find the tokens of each.",
                              scene.count_text(scene.patterns.experts, "expert"));
  return change;
}

// Only where nothing but the cell's own matmuls and sums runs between two cells: a decoder with attention needs its
// loop.
std::optional<Candidate> propose::whole_sequence(const Scene& scene) {
  constexpr std::size_t kFurthestCell = 16;
  constexpr double kFewestCells = 16, kLibraryHost = 0.15, kLibrarySpeedup = 1.25;
  const std::vector<Launch>& launches = scene.launches();
  Candidate change(scene, {ActionId::whole_sequence}, {Cause::launch_bound});
  double cells = 0;
  std::size_t first = launches.size();  // after the last cell, if nothing that needs the loop has run since
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Category category = launches[i].kernel->category;
    const bool attends =
        category == Category::softmax || category == Category::indexing || category == Category::attention;
    if (attends || launches[i].awaited || i > first + kFurthestCell) first = launches.size();
    if (launches[i].role() != Role::recurrent_cell) continue;
    for (std::size_t member = first; member <= i; ++member) {
      change[member].host[Chore::launching] = kLibraryHost;
      change[member].gpu = 1 / kLibrarySpeedup;
    }
    cells += first <= i && !launches[i].kernel->backward;
    first = i + 1;
  }
  if (cells < kFewestCells * scene.script.steps()) return std::nullopt;
  change.reason =
      fmt::format("A loop in Python runs {}, one time step at a time.", scene.count_text(cells, "recurrent cell"));
  return change;
}

}  // namespace gpuwhy
