// The optimizer, the gradients and the backward pass.

#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

bool is_fused(const Scene& scene, const Launch& launch) {
  return pytorch::is_foreach_kernel(scene.name_of(launch)) && pytorch::is_fused_optimizer(scene.name_of(launch));
}

bool cannot_be_fused(const Recording& recording) {
  for (NameId id = 0; id < recording.names.size(); ++id) {
    if (pytorch::is_optimizer_step(recording.names[id]) && !pytorch::can_be_fused(recording.names[id])) return true;
  }
  return false;
}

// One kernel of each layer, whose forward and backward forms are told apart by name.
std::vector<std::size_t> layer_marks(const Scene& scene) {
  const auto is_attention = [](const Launch& l) { return l.kernel->category == Category::attention && l.does_math(); };
  const auto is_activation = [](const Launch& l) { return l.role() == Role::activation; };
  const auto is_norm = [](const Launch& l) {
    return l.kernel->category == Category::norm && l.event.name == l.work->parts[0].name;
  };
  for (const auto test : {+is_attention, +is_activation, +is_norm}) {
    std::vector<std::size_t> marks;
    for (std::size_t i = 0; i < scene.launches().size(); ++i) {
      if (test(scene.launches()[i])) marks.push_back(i);
    }
    if (std::ranges::any_of(marks, [&](std::size_t i) { return scene.launches()[i].kernel->backward; })) return marks;
  }
  return {};
}

// How far the launches from `a` and from `b` on are the same kernels with the same grids.
std::size_t alike(const std::vector<Launch>& launches, std::size_t a, std::size_t b, int direction, std::size_t most) {
  std::size_t count = 0;
  for (; count < most && std::max(a, b) < launches.size(); ++count, a += direction, b += direction) {
    if (launches[a].event.name != launches[b].event.name || launches[a].event.geometry != launches[b].event.geometry)
      break;
  }
  return count;
}

// Checkpointing runs a few layers forward again before each stretch of the backward pass. A second model, or a second
// batch, runs all of its layers in a row.
std::vector<Run> recomputations(const Scene& scene, double& passes) {
  const std::vector<Launch>& launches = scene.launches();
  std::vector<std::vector<std::size_t>> rows(1);  // of forward marks
  for (const std::size_t mark : layer_marks(scene)) {
    if (!launches[mark].kernel->backward) rows.back().push_back(mark);
    if (launches[mark].kernel->backward && !rows.back().empty()) rows.emplace_back();
  }
  rows.pop_back();
  if (rows.size() < 2) return {};
  const std::vector<std::size_t> whole = std::ranges::max(rows, {}, &std::vector<std::size_t>::size);
  const auto is_short = [&](const auto& row) { return 2 * row.size() < whole.size(); };
  // The first row may be the end of a forward pass that the script begins in.
  const auto again = std::find_if(rows.begin() + 1, rows.end(), is_short);
  passes = static_cast<double>(std::ssize(rows) - std::ranges::count_if(rows, is_short));
  if (again == rows.end() || static_cast<double>(rows.size()) < 2 * passes - 1) return {};

  const std::size_t layers = whole.size() - again->size();
  const std::size_t period = (whole[layers - 1] - whole[0]) / std::max<std::size_t>(layers - 1, 1);
  std::vector<Run> runs;
  for (const std::vector<std::size_t>& row : rows) {
    for (std::size_t i = is_short(row) ? 0 : row.size() - again->size(); i < row.size(); ++i) {
      Run best;
      for (const std::size_t original : std::span(whole).first(layers)) {
        const Run run{row[i] + 1 - alike(launches, row[i], original, -1, period),
                      row[i] + alike(launches, row[i], original, 1, period)};
        if (run.last > run.first && run.last - run.first > best.last - best.first) best = run;
      }
      runs.push_back(best);
    }
  }
  return runs;
}

}  // namespace

std::optional<Candidate> propose::fused_optimizer(const Scene& scene) {
  constexpr double kFusedLaunches = 0.3;
  const auto fused = [&](const Launch& launch) { return is_fused(scene, launch); };
  if (!scene.in_pytorch() || scene.count(fused) > 0 || cannot_be_fused(scene.account.timeline.recording()))
    return std::nullopt;
  auto change = from_rule(scene, Cause::fusion, rules::fusion, ActionId::fused_optimizer);
  if (!change) return change;
  double ns = 0, launches = 0;
  for (std::size_t i = 0; i < scene.launches().size(); ++i) {
    if (!scene.in_optimizer(scene.launches()[i]) && (*change)[i].gpu == 1) continue;
    (*change)[i].host[Chore::launching] = (*change)[i].gap = kFusedLaunches;
    ns += scene.launches()[i].gpu_ns;
    ++launches;
  }
  change->reason = fmt::format("The optimizer passes over its state once for each operator: {}, which take {}.",
                               scene.count_text(launches, "kernel"), scene.time_text(ns));
  return change;
}

// A dense gradient is a table of zeros with a few rows added. The time to write the zeros gives the table's size.
std::optional<Candidate> propose::sparse_gradients(const Scene& scene) {
  constexpr std::size_t kFurthestFill = 48;
  constexpr double kShortestFillNs = 40'000, kFillOverRows = 1.5;
  constexpr double kAdamPasses = 24, kFusedAdamPasses = 9, kSgdPasses = 4;  // of a table, in units of one write
  constexpr double kSparseAdamLaunches = 55;                                // for each table
  const std::vector<Launch>& launches = scene.launches();
  // Their tables are small beside the rest, and tied to a matmul that has a dense gradient.
  const bool language_model =
      scene.count([](const Launch& l) { return l.kernel->category == Category::attention; }) > 0;
  if (!scene.in_pytorch() || language_model) return std::nullopt;
  Candidate change(scene, {ActionId::sparse_gradients}, {Cause::fusion});
  double fill_ns = 0, tables = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i].role() != Role::embedding_gradient) continue;
    const double before_ns = fill_ns;
    for (std::size_t j = i; j-- > i - std::min(i, kFurthestFill) && launches[j].role() != Role::embedding_gradient;) {
      const double ns = launches[j].gpu_ns;
      if (launches[j].role() != Role::fill || ns < std::max(kShortestFillNs, kFillOverRows * launches[i].gpu_ns))
        continue;
      change[j].remove();
      fill_ns += ns;
    }
    tables += fill_ns > before_ns;
    if (fill_ns > before_ns) change.site = launches[i].site;
  }
  const auto in_optimizer = [&](const Launch& launch) { return scene.in_optimizer(launch); };
  const double optimizer_ns = scene.gpu_ns(in_optimizer);
  if (fill_ns <= 0 || optimizer_ns <= 0) return std::nullopt;
  const bool fused = scene.count([&](const Launch& l) { return is_fused(scene, l); }) > 0;
  const bool adam = fused || optimizer_ns > 2 * kSgdPasses * fill_ns;
  const double tables_ns = std::min(fill_ns * (fused  ? kFusedAdamPasses
                                               : adam ? kAdamPasses
                                                      : kSgdPasses),
                                    optimizer_ns);
  const double usual_ns = scene.host_ns(Chore::launching) / static_cast<double>(launches.size());
  double host_ns = 0;
  for (const Launch& launch : launches) host_ns += in_optimizer(launch) ? launch.host_ns[Chore::launching] : 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!in_optimizer(launches[i])) continue;
    change[i].gpu = std::max(1 - tables_ns / optimizer_ns, 0.02);
    change[i].gap = 0.1;
    if (host_ns > 0) change[i].host[Chore::launching] = adam ? kSparseAdamLaunches * tables * usual_ns / host_ns : 0.1;
  }
  change.error = kLooselyModelled;
  change.rules_out = {ActionId::cuda_graphs, ActionId::compile};
  change.reason =
      fmt::format("Embeddings get dense gradients, so zeroing and updating rows that no sample used takes {}.",
                  scene.time_text(fill_ns + tables_ns));
  return change;
}

std::optional<Candidate> propose::no_checkpointing(const Scene& scene) {
  // What a layer keeps for its backward pass, as a share of what full bandwidth would move in its time.
  constexpr double kKeptShare = 0.1;
  constexpr double kFullest = 0.9, kUsedIfUnknown = 0.5;
  const std::optional<double> gbps = scene.account.peaks.memory_gbps;
  const std::optional<double> card_bytes = scene.gpu.device.memory_bytes;
  if (!scene.program.trains || !scene.account.has_timeline() || !gbps || !card_bytes) return std::nullopt;
  double passes = 0, ns = 0;
  Candidate change(scene, {ActionId::no_checkpointing}, {});
  for (const Run run : recomputations(scene, passes)) {
    for (std::size_t i = run.first; i < run.last; ++i) {
      ns += change[i].gpu * scene.launches()[i].gpu_ns;
      change[i].remove();
    }
  }
  if (ns <= 0) return std::nullopt;
  std::optional<double> used = scene.gpu.use ? scene.gpu.use->peak_memory_share : std::nullopt;
  if (const auto& allocator = scene.account.timeline.gpu().allocator)
    used = 1.0 * allocator->peak_reserved_bytes / *card_bytes;
  const double needed = kKeptShare * ns / passes * *gbps;
  if (used.value_or(kUsedIfUnknown) + needed / *card_bytes > kFullest) return std::nullopt;
  change.at_model_call = true;
  change.reason = fmt::format("The backward pass spends {} running layers forward again.", scene.time_text(ns));
  change.caveat = fmt::format(
      "Their activations need roughly {} more, and {}.", format_bytes(needed),
      used ? format_bytes((1 - *used) * *card_bytes) + " is free" : "the input does not say how much is free");
  return change;
}

}  // namespace gpuwhy
