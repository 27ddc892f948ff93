// A proposer knows one action: when it applies, and what it does to each launch. The replay then says what that saves.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/rule.hpp"
#include "analysis/plan/patterns.hpp"
#include "analysis/plan/replay.hpp"
#include "analysis/report.hpp"

namespace gpuwhy {

struct Scene {
  const Account& account;
  const GpuReport& gpu;
  const Script& script;
  const Program& program;
  const Patterns& patterns;
  std::vector<const Finding*> findings;  // of this GPU

  const std::vector<Launch>& launches() const { return script.launches; }
  std::string_view name_of(const Launch& launch) const { return account.timeline.name(launch.event.name); }
  const Finding* finding(Cause cause) const;
  bool in_pytorch() const { return program.framework == Framework::pytorch; }
  bool in_optimizer(const Launch& launch) const;

  // Sums over the launches that `test` accepts.
  double gpu_ns(const auto& test) const {
    double ns = 0;
    for (const Launch& launch : launches()) ns += std::invoke(test, launch) ? launch.gpu_ns : 0;
    return ns;
  }
  double gpu_ns() const {
    return gpu_ns([](const Launch&) { return true; });
  }
  double count(const auto& test) const { return static_cast<double>(std::ranges::count_if(launches(), test)); }
  double host_ns(Chore chore) const;

  // As in findings: "37 ms per step".
  std::string time_text(double ns) const;
  std::string count_text(double count, std::string_view noun) const;
};

// How far real speed-ups lay from the replay's, as powers of it. docs/validation.md has the measurements.
inline constexpr Spread kModelled{0.8, 1.25};
inline constexpr Spread kLooselyModelled{0.65, 1.35};
inline constexpr Spread kUnmeasured{0.4, 1.3};  // by judgement, for an action whose fixes were never timed

struct Candidate {
  Action action;
  std::vector<Cause> causes;        // the findings that it removes, wholly or in part
  std::vector<ActionId> rules_out;  // actions that cannot be made beside it
  Spread error = kModelled;
  double most = 1;             // the share of the time that it could save at best
  bool at_model_call = false;  // it is made to the whole model, and not where the time is
  Index site = kNone;          // where it is made, if that is not where most time is saved
  std::string reason;
  std::string caveat;
  Edits edits;

  Candidate(const Scene& scene, Action change, std::vector<Cause> removes)
      : action(change), causes(std::move(removes)), edits{std::vector<Edit>(scene.launches().size())} {}
  Edit& operator[](std::size_t launch) { return edits.of[launch]; }
};

using Proposer = std::optional<Candidate>(const Scene& scene);
namespace propose {
Proposer autocast, tf32, narrow_activations, no_fp64, quantize_weights;       // precision.cpp
Proposer compile, channels_last, jit, sparse_product;                         // fusion.cpp
Proposer cuda_graphs, prepare_ahead, fewer_syncs, no_anomaly_mode;            // launches.cpp
Proposer kv_cache, static_cache, grouped_experts, whole_sequence;             // loops.cpp
Proposer fused_optimizer, sparse_gradients, no_checkpointing;                 // training.cpp
Proposer quantize_kv_cache, tune_prefill, larger_chunks, mix_prefill;         // serving.cpp
Proposer loader_workers, move_host_work, keep_allocator_cache, fixed_shapes;  // chores.cpp
Proposer keep_data_on_gpu, hide_copies, prefetch_pages;                       // transfers.cpp
Proposer sdpa, pad_dimension, spread_grid, fill_waves, coalesce, converge, tune_kernels, balance_ranks,
    overlap_collectives;  // kernels.cpp
}  // namespace propose

// What a finding's rule would claim of the works if no other rule came first. With `only`, the claims of that action.
std::optional<Candidate> from_rule(const Scene& scene, Cause cause, Rule* rule, std::optional<ActionId> only = {});

// A kernel is no shorter than this, however little it does.
inline constexpr double kLeastKernelNs = 2'500;
// The factor that takes a launch to `ns`, if that is shorter.
double shortened_to(const Launch& launch, double ns);
inline double sped_up(const Launch& launch, double speedup) { return shortened_to(launch, launch.gpu_ns / speedup); }

}  // namespace gpuwhy
