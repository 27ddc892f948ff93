// Two runs of a server seldom have the same mix of steps, so each phase is compared by its time for a token.
#include <algorithm>
#include <cmath>

#include "analysis/compare/diff.hpp"

namespace gpuwhy {
namespace {

// Some rows of one phase, together.
struct PhasePool {
  double ns = 0, tokens = 0, steps = 0, requests = 0;
  double variance = 0;  // of `ns`
  bool has_tokens = true;

  void add(const PhaseRow& row) {
    const auto count = static_cast<double>(row.steps);
    ns += row.window_ns();
    tokens += static_cast<double>(row.tokens.value_or(0));
    steps += count;
    requests += count * static_cast<double>(row.batch);
    variance += std::pow(row.window_ns() * row.unevenness, 2) / count;
    has_tokens = has_tokens && row.tokens > 0;
  }
};

void add_change(Phase phase, const PhasePool& before, const PhasePool& after, std::vector<PhaseChange>& changes) {
  if (before.ns <= 0 || after.ns <= 0) return;
  const bool by_token = before.has_tokens && after.has_tokens;
  const auto each_ns = [&](const PhasePool& pool) { return pool.ns / (by_token ? pool.tokens : pool.requests); };
  changes.push_back({phase,
                     {before.requests / before.steps, after.requests / after.steps},
                     by_token,
                     {each_ns(before), each_ns(after)},
                     before.ns,
                     std::hypot(std::sqrt(before.variance) / before.ns, std::sqrt(after.variance) / after.ns)});
}

// Batch by batch where most of both runs' time is in sizes that they share. Otherwise the size is what changed.
void add_phase(Phase phase, std::span<const PhaseRow> before, std::span<const PhaseRow> after,
               std::vector<PhaseChange>& changes) {
  PhasePool all_before, all_after, shared_before, shared_after;
  std::vector<PhaseChange> by_batch;
  for (const PhaseRow& row : after) {
    if (row.phase == phase) all_after.add(row);
  }
  for (const PhaseRow& row : before) {
    if (row.phase != phase) continue;
    all_before.add(row);
    const auto twin =
        std::ranges::find_if(after, [&](auto& each) { return each.phase == phase && each.batch == row.batch; });
    if (twin == after.end()) continue;
    PhasePool first, second;
    for (PhasePool* pool : {&first, &shared_before}) pool->add(row);
    for (PhasePool* pool : {&second, &shared_after}) pool->add(*twin);
    add_change(phase, first, second, by_batch);
  }
  if (2 * shared_before.ns <= all_before.ns || 2 * shared_after.ns <= all_after.ns)
    return add_change(phase, all_before, all_after, changes);
  changes.insert(changes.end(), by_batch.begin(), by_batch.end());
}

}  // namespace

std::vector<PhaseChange> phase_changes(const GpuReport& before, const GpuReport& after) {
  const auto has_steps_of_phases = [](const GpuReport& gpu) {
    return gpu.timeline && (gpu.timeline->step_source == StepSource::engine_steps ||
                            gpu.timeline->step_source == StepSource::generated_tokens);
  };
  std::vector<PhaseChange> changes;
  if (!has_steps_of_phases(before) || !has_steps_of_phases(after)) return changes;
  for (const Phase phase : {Phase::prefill, Phase::decode, Phase::mixed})
    add_phase(phase, before.phases, after.phases, changes);
  double all_ns = 0;
  for (const PhaseChange& change : changes) all_ns += change.weight;
  for (PhaseChange& change : changes) change.weight /= all_ns;
  std::ranges::stable_sort(changes, std::ranges::greater(), &PhaseChange::weight);
  return changes;
}

}  // namespace gpuwhy
