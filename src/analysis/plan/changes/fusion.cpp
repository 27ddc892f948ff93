// Fewer trips through memory.
#include <cmath>

#include "analysis/plan/changes/runs.hpp"
#include "base/format.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr double kCompiledHost = 0.6;
constexpr double kCompiledInPiecesHost = 1.4;  // each piece between two reads checks its guards
constexpr double kPaddedMatmul = 1.25;         // times a good one, with the copies that pad it
constexpr double kDepthwiseInNhwc = 0.5;
constexpr double kMaskedAttention = 3;
// In training, each batch norm becomes several kernels, which beat only PyTorch's own.
constexpr double kCompiledPlainBatchNorm = 0.3;
constexpr double kCompiledBatchNormHost = 4;
constexpr double kPlainBatchNormInNhwc = 0.55;
constexpr double kVendorBatchNormInNhwc = 0.9;
constexpr double kSlight = 0.1;

bool is_batch_norm(const Launch& l) {
  return l.role() == Role::plain_batch_norm || l.role() == Role::vendor_batch_norm;
}

// The host's time before a conversion of layouts is partly that of the convolution which follows it.
void drop_conversion(Edit& edit) {
  edit.gpu = edit.gap = 0;
  edit.host[Chore::launching] /= 2;
}

bool is_eager_streaming(const Scene& scene, const Launch& launch) {
  const Category category = launch.kernel->category;
  const bool pytorchs = pytorch::is_own_kernel(scene.name_of(launch)) || category == Category::norm ||
                        category == Category::softmax || !launch.is_kernel();
  return streams_memory(category) && pytorchs && !launch.kernel->compiled && !does_matrix_math(launch.work->category) &&
         category != Category::optimizer && category != Category::pooling &&
         launch.role() != Role::embedding_gradient && !launch.event.in_graph && !scene.in_optimizer(launch) &&
         !(is_batch_norm(launch) && scene.program.trains);
}

bool is_compiled(const Scene& scene) {
  const Timeline& timeline = scene.account.timeline;
  const auto is_region = [&](const HostRange& range) { return pytorch::runs_compiled(timeline.name(range.name)); };
  const double compiled = scene.count([&](const Launch& l) {
    return l.kernel->compiled || (l.does_math() && enclosing(timeline.host(), l.range, is_region) != kNone);
  });
  return compiled > kSlight * scene.count([&](const Launch& l) { return l.is_kernel() && !scene.in_optimizer(l); });
}

bool is_fused_attention(const Launch& launch) {
  return launch.kernel->category == Category::attention && launch.does_math();
}

// Transformers looks at the input, and leaves the mask out if nothing is padded. Compiled, it cannot look. Without
// stacks, that look shows as a value that is read back right after it was computed.
bool skips_its_mask(const Scene& scene) {
  const Timeline& timeline = scene.account.timeline;
  const auto has_mask = [&](const HostRange& range) {
    return range.inputs != kNone &&
           pytorch::is_masked_attention(timeline.name(range.name), timeline.recording().inputs[range.inputs]);
  };
  const auto masked = [&](const Launch& l) {
    return is_fused_attention(l) && enclosing(timeline.host(), l.range, has_mask) != kNone;
  };
  if (scene.count(masked) > 0) return false;
  if (scene.program.has_stacks) return scene.program.uses(Library::transformers);
  const auto looks = [](const Launch& a, const Launch& b) { return a.role() == Role::all && b.reads_back(); };
  return std::ranges::adjacent_find(scene.launches(), looks) != scene.launches().end();
}

std::optional<Candidate> compile_model(const Scene& scene) {
  const Peaks& peaks = scene.account.peaks;
  const Patterns& patterns = scene.patterns;
  constexpr int kOldestForTriton = 70;
  const bool too_old =
      peaks.spec != nullptr && peaks.spec->vendor == Vendor::nvidia && peaks.spec->compute < kOldestForTriton;
  // Each read of a value breaks the graph, and each new length compiles it again.
  const bool broken =
      !patterns.expert_loops.empty() || !patterns.nan_checks.empty() || !patterns.generation.tokens.empty();
  if (too_old || broken || scene.program.serves || is_compiled(scene)) return std::nullopt;

  Candidate change(scene, {ActionId::compile, CompileScope::model},
                   {Cause::fusion, Cause::unfused_attention, Cause::misaligned_shapes, Cause::launch_bound});
  const double chains_ns = fuse_runs(
      scene, [&](const Launch& launch) { return is_eager_streaming(scene, launch); }, kByCompiler, change);
  const bool masks = skips_its_mask(scene);
  const std::optional<Candidate> padding = propose::pad_dimension(scene);
  double padded_ns = 0, launches = 0;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    if (launch.work->lane != Lane::compute || launch.event.in_graph || scene.in_optimizer(launch)) continue;
    ++launches;
    change[i].host[Chore::launching] = patterns.depends_on_data ? kCompiledInPiecesHost : kCompiledHost;
    if (launch.role() == Role::change_layout) drop_conversion(change[i]);
    if (launch.role() == Role::depthwise_nchw) change[i].gpu = kDepthwiseInNhwc;
    if (masks && is_fused_attention(launch)) change[i].gpu = kMaskedAttention;
    if (is_batch_norm(launch) && scene.program.trains) {
      change[i].gpu = launch.role() == Role::plain_batch_norm ? kCompiledPlainBatchNorm : kVendorBatchNormInNhwc;
      change[i].host[Chore::launching] = kCompiledBatchNormHost;
    }
    if (padding && padding->edits.of[i].gpu < 1 && launch.work->category == Category::matmul) {
      change[i].gpu = std::min(kPaddedMatmul * padding->edits.of[i].gpu, 1.0);
      padded_ns += launch.gpu_ns;
    }
  }
  change.at_model_call = true;
  change.error = kLooselyModelled;
  change.reason = fmt::format("The model runs eagerly, in {}. Memory-bound kernels run in chains for {}{}.",
                              scene.count_text(launches, "kernel"), scene.time_text(chains_ns),
                              padded_ns > kSlight * chains_ns ? ", and it would pad the matmuls of odd sizes" : "");
  const double layouts_ns = scene.gpu_ns(
      [](const Launch& l) { return l.role() == Role::change_layout || l.role() == Role::plain_batch_norm; });
  if (layouts_ns > chains_ns)
    change.reason += fmt::format(" Layouts and batch norms take {}.", scene.time_text(layouts_ns));
  if (masks && scene.count(is_fused_attention) > 0)
    change.caveat =
        "Compiled, Transformers always passes attention a mask, which slows it; the estimate allows for that.";
  if (patterns.depends_on_data) change.caveat = "Each value that the model reads back splits the compiled graph.";
  return change;
}

std::optional<Candidate> fuse_array_expression(const Scene& scene) {
  Candidate change(scene, {ActionId::compile, CompileScope::model}, {Cause::fusion, Cause::launch_bound});
  const auto is_operator = [](const Launch& launch) { return launch.role() == Role::array_operator; };
  const double ns = fuse_runs(scene, is_operator, kByHand, change);
  for (Edit& edit : change.edits.of) edit.host[Chore::launching] = std::sqrt(edit.gap);
  change.reason = fmt::format("Each operator of an expression writes a temporary array, for {}.", scene.time_text(ns));
  return change;
}

}  // namespace

std::optional<Candidate> propose::compile(const Scene& scene) {
  const auto is_operator = [](const Launch& launch) { return launch.role() == Role::array_operator; };
  const auto is_pytorchs = [&](const Launch& l) { return pytorch::is_own_kernel(scene.name_of(l)); };
  if (scene.account.has_timeline() && 2 * scene.gpu_ns(is_operator) > scene.gpu_ns(is_pytorchs)) {
    return scene.program.framework == Framework::cupy ? fuse_array_expression(scene) : std::nullopt;
  }
  if (scene.account.has_timeline() && scene.in_pytorch()) return compile_model(scene);
  if (scene.program.framework == Framework::jax) return std::nullopt;
  auto change = from_rule(scene, Cause::fusion, rules::fusion, ActionId::compile);
  if (change) change->error = kLooselyModelled;
  return change;
}

std::optional<Candidate> propose::channels_last(const Scene& scene) {
  const auto time_as = [&](Role role) { return scene.gpu_ns([&](const Launch& l) { return l.role() == role; }); };
  const double converting_ns = time_as(Role::change_layout);
  const double norms_ns = time_as(Role::plain_batch_norm);
  if (scene.count([](const Launch& l) { return l.work->category == Category::convolution; }) == 0) return std::nullopt;
  // A group norm takes only NCHW, so the conversions would move to it.
  if (converting_ns + norms_ns <= 0 || time_as(Role::group_norm) > 0 || is_compiled(scene)) return std::nullopt;
  // PyTorch has no such format for sequences.
  if (scene.program.framework == Framework::jax || scene.program.convolution_dims == 1) return std::nullopt;
  Candidate change(scene, {ActionId::channels_last}, {Cause::fusion});
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    const Launch& launch = scene.launches()[i];
    if (launch.role() == Role::change_layout) drop_conversion(change[i]);
    if (launch.role() == Role::plain_batch_norm) change[i].gpu = sped_up(launch, 1 / kPlainBatchNormInNhwc);
    if (launch.role() == Role::vendor_batch_norm) change[i].gpu = sped_up(launch, 1 / kVendorBatchNormInNhwc);
  }
  change.at_model_call = true;
  change.reason =
      fmt::format("The tensors are NCHW, so {} goes to converting layouts{}.",
                  scene.time_text(converting_ns + norms_ns), norms_ns > 0 ? " and to slow batch norms" : "");
  return change;
}

std::optional<Candidate> propose::jit(const Scene& scene) {
  constexpr double kFewestOperators = 8, kJittedHost = 0.02;
  if (scene.program.framework != Framework::jax || !scene.account.has_timeline()) return std::nullopt;
  const auto is_generated = [&](const Launch& l) { return framework_of_kernel(scene.name_of(l)) == Framework::jax; };
  const double lone =
      scene.count([&](const Launch& l) { return !l.event.in_graph && is_lone_xla_kernel(scene.name_of(l)); });
  if (lone < kFewestOperators * scene.script.steps() || 3 * lone < 2 * scene.count(is_generated)) return std::nullopt;
  Candidate change(scene, {ActionId::jit}, {Cause::launch_bound, Cause::fusion, Cause::host_sync});
  fuse_runs(
      scene, [](const Launch& launch) { return !launch.does_math(); }, kByCompiler, change);
  for (Edit& edit : change.edits.of) edit.host[Chore::launching] = edit.host[Chore::staging] = kJittedHost;
  change.reason = fmt::format("JAX runs one operator at a time: {}.", scene.count_text(lone, "separate program"));
  return change;
}

// A gather writes a row for each edge, and a scatter reads them all again. A sparse product stores none of them.
std::optional<Candidate> propose::sparse_product(const Scene& scene) {
  constexpr double kSpeedup = 5, kShortestNs = 30'000;
  constexpr std::size_t kFurthest = 8;
  if (!scene.in_pytorch() || !scene.patterns.expert_loops.empty()) return std::nullopt;
  const std::vector<Launch>& launches = scene.launches();
  Candidate change(scene, {ActionId::sparse_product}, {Cause::fusion, Cause::uncoalesced, Cause::lower_precision});
  double ns = 0;
  for (std::size_t gather = 0; gather < launches.size(); ++gather) {
    if (launches[gather].role() != Role::gather || launches[gather].gpu_ns < kShortestNs) continue;
    for (std::size_t i = gather + 1; i < std::min(gather + kFurthest, launches.size()) && !launches[i].does_math();
         ++i) {
      if (launches[i].role() != Role::scatter || kSpeedup * launches[i].gpu_ns < launches[gather].gpu_ns) continue;
      for (; gather <= i; ++gather) {
        change[gather].gpu = sped_up(launches[gather], kSpeedup);
        ns += launches[gather].gpu_ns;
      }
      gather = i;
      break;
    }
  }
  change.error = kLooselyModelled;
  change.reason =
      fmt::format("Gathers write out a row for each index, and scatters sum them again, for {}.", scene.time_text(ns));
  return change;
}

}  // namespace gpuwhy
