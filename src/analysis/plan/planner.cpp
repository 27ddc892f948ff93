#include "analysis/plan/planner.hpp"

#include <cmath>

#include "analysis/findings/engine_advice.hpp"
#include "analysis/findings/signs/idle_time.hpp"
#include "analysis/findings/signs/program_signs.hpp"
#include "analysis/plan/entry.hpp"

namespace gpuwhy {
namespace {

// clang-format off
constexpr Proposer* kProposers[] = {
    propose::autocast, propose::tf32, propose::narrow_activations, propose::no_fp64, propose::quantize_weights,
    propose::compile, propose::channels_last, propose::jit, propose::sparse_product,
    propose::cuda_graphs, propose::prepare_ahead, propose::fewer_syncs, propose::no_anomaly_mode,
    propose::kv_cache, propose::static_cache, propose::grouped_experts, propose::whole_sequence,
    propose::fused_optimizer, propose::sparse_gradients, propose::no_checkpointing,
    propose::quantize_kv_cache, propose::tune_prefill, propose::larger_chunks, propose::mix_prefill,
    propose::loader_workers, propose::move_host_work, propose::keep_allocator_cache, propose::fixed_shapes,
    propose::keep_data_on_gpu, propose::hide_copies, propose::prefetch_pages,
    propose::sdpa, propose::pad_dimension, propose::spread_grid, propose::fill_waves, propose::coalesce,
    propose::converge, propose::tune_kernels, propose::balance_ranks, propose::overlap_collectives};
// clang-format on

// The host's time to launch without a tracer, over that with one, as measured on launch-bound jobs.
constexpr double kPaceWithoutProfiler = 0.5;
constexpr double kPaceWithoutRun = 0.75;
constexpr double kNoticeableOverhead = 0.05;
constexpr double kLeastError = 0.03;  // small savings were off by as much
constexpr double kLittle = 0.15;

// Without two steps to compare, a few kernels may all be start-up, and so may a run that is mostly one pause.
bool is_too_short(const Account& account, const std::vector<Finding>& findings) {
  constexpr double kFewestCalls = 3, kShortestNs = 1e6;
  if (!account.has_timeline() || account.window.steps.size() >= 2 || only_collectives(account)) return false;
  Nanoseconds unexplained_ns = account.ledger[Line::host_stall];
  for (const Finding& finding : findings) unexplained_ns -= finding.claimed[Line::host_stall];
  if (2 * static_cast<double>(unexplained_ns) > account.length_ns()) return true;
  const auto repeats = [](const Work& work) { return work.lane == Lane::compute && work.calls >= kFewestCalls; };
  return account.window.steps.empty() &&
         (account.length_ns() < kShortestNs || std::ranges::none_of(account.works(), repeats));
}

// Replays a script as it is and after changes.
class Forecaster {
 public:
  // Takes the one-offs out of the script, once they have served to find the pace.
  Forecaster(const Account& account, Script& script) : script_(script) {
    pace_ = account.timeline.recording().kind == SourceKind::run ? kPaceWithoutRun : kPaceWithoutProfiler;
    guessed_ = uncorrected(account) && script.has_host;
    basis_ = account.has_timeline() ? SavingBasis::window : SavingBasis::kernel_time;
    if (!guessed_ && script.has_host) {
      pace_ = pace_for(script, account.length_ns() * script.share_of(account.window), pace_);
    }
    if (account.has_timeline()) drop_one_offs(script);
    length_ns_ = replay(script, {}, pace_);
    traced_ns_ = guessed_ ? replay(script, {}, 1) : length_ns_;
  }

  double length_ns() const { return length_ns_; }
  double replayed_ns(const Edits& edits) const { return replay(script_, edits, pace_); }
  bool overhead_guessed() const { return traced_ns_ > (1 + kNoticeableOverhead) * length_ns_; }

  Saving saving_of(const Edits& edits, Spread error) const {
    const double left = std::min(replayed_ns(edits) / length_ns_, 1.0);
    const double traced_left = guessed_ ? std::min(replay(script_, edits, 1) / traced_ns_, 1.0) : left;
    const double between = std::sqrt(left * traced_left);
    const double low = 1 - std::pow(std::max(left, between), error.low);
    const double high = 1 - std::pow(std::min(left, between), error.high);
    return {1 - left, std::min(low, std::max(1 - left - kLeastError, 0.0)),
            left > 2 * kLeastError ? std::max(high, 1 - left + kLeastError) : high, basis_};
  }

 private:
  const Script& script_;
  double pace_ = 1;
  bool guessed_ = false;
  SavingBasis basis_{};
  double length_ns_ = 0;
  double traced_ns_ = 0;
};

double unjudged_ns(const Script& script) {
  double ns = 0;
  for (const Launch& launch : script.launches) {
    const Ledger& ledger = launch.work->ledger;
    // The name of a memory-bound kernel is enough to plan by.
    const bool opaque = ledger.total() > 0 && may_do_math(launch.work->category) && launch.role() == Role::other;
    ns += launch.held_ns + launch.host_ns[Chore::fixed] +
          (opaque ? launch.gpu_ns * ledger[Line::unknown] / ledger.total() : 0);
  }
  return ns;
}

// How much of an input could be replayed.
enum class Replayed : std::uint8_t { nothing, kernels, kernels_and_host };

// A replay is of one rank, so it cannot show what a change to the others, or to the links between them, would do.
bool is_between_ranks(Cause cause) { return cause >= Cause::pipeline_bubble && cause <= Cause::slow_link; }

// The findings whose actions no replay shows: they are about other processes, larger batches or telemetry, or the input
// lacks what a replay needs. A larger batch is another job, so outside serving it is offered only if little else helps.
bool stands_alone(const Finding& finding, Replayed replayed, bool little_else) {
  if (finding.risk || finding.maybe_profiler) return false;
  if (is_between_ranks(finding.cause)) return true;
  if (finding.cause == Cause::no_requests) return true;
  if (finding.cause == Cause::decode_bound) return finding.program.serves || little_else;
  if (replayed == Replayed::nothing || finding.cause == Cause::time_slicing || finding.cause >= Cause::idle_gpu)
    return true;
  return replayed == Replayed::kernels && (finding.cause == Cause::input_stall || finding.cause == Cause::launch_bound);
}

bool little_helps(const Plan& plan) { return !plan.total || plan.total->share < kLittle; }

PlanEntry entry_from(const Finding& finding, std::size_t position) {
  const Action& action = finding.actions[0].action;
  const bool no_requests = action.id == ActionId::batch_requests && !finding.program.serves;
  return {
      .action = no_requests ? Action{ActionId::larger_batch} : action,
      .program = finding.program,
      .saving = is_between_ranks(finding.cause) ? finding.actions[0].saving.value_or(finding.saving) : finding.saving,
      .reason = finding.summary,
      .caveat = finding.caveat,
      .site = finding.sites.empty() ? Site{} : finding.sites[0],
      .causes = {position},
      .gpu = finding.gpu,
      .kernels = finding.kernels};
}

struct Forecast {
  Candidate change;
  Saving saving;
};

// Adds the changes one by one, best first, and leaves out any that cannot be made beside those before or would not
// help.
Saving total_of(const std::vector<Forecast>& forecasts, const Forecaster& forecaster) {
  constexpr Spread kOfSeveral{kLooselyModelled.low, 1.1};  // each further change finds less left than its model does
  const auto clashes = [](const Candidate& a, const Candidate& b) {
    return std::ranges::count(a.rules_out, b.action.id) > 0;
  };
  std::vector<const Candidate*> made{&forecasts[0].change};
  Saving total = forecasts[0].saving;
  for (const auto& [change, alone] : std::span(forecasts).subspan(1)) {
    const auto clashes_with = [&, &next = change](const Candidate* other) {
      return clashes(next, *other) || clashes(*other, next);
    };
    if (std::ranges::any_of(made, clashes_with)) continue;
    made.push_back(&change);
    std::vector<const Edits*> edits;
    edits.reserve(made.size());
    for (const Candidate* each : made) edits.push_back(&each->edits);
    const Saving all = forecaster.saving_of(together(edits), kOfSeveral);
    if (all.share < total.share) made.pop_back();
    total = {std::max(all.share, total.share), std::max(all.low, total.low),
             std::max({all.high, total.high, alone.high}), all.basis};
  }
  return total;
}

// Where the host sets the pace and nothing else helps much, the same launches can carry twice the samples.
std::optional<PlanEntry> larger_batch(const Scene& scene, const Forecaster& forecaster) {
  constexpr double kLeastSaving = 0.3;
  const bool has_samples = scene.in_pytorch() || scene.program.framework == Framework::jax;
  if (scene.finding(Cause::decode_bound) != nullptr) return std::nullopt;
  if (!has_samples || scene.program.serves || scene.count(&Launch::does_math) == 0) return std::nullopt;
  Candidate change(scene, {ActionId::larger_batch}, {Cause::launch_bound});
  for (Edit& edit : change.edits.of) {
    edit.gpu = edit.host[Chore::loading] = edit.host[Chore::own_work] = edit.host[Chore::staging] = 2;
  }
  const double saving = 1 - forecaster.replayed_ns(change.edits) / 2 / forecaster.length_ns();
  if (saving < kLeastSaving) return std::nullopt;
  change.site = std::ranges::find_if(scene.launches(), &Launch::does_math)->site;
  change.at_model_call = true;
  change.reason = "The host sets the pace, so twice the samples would take little longer.";
  if (scene.patterns.depends_on_data) change.caveat = "No CUDA graph can hold a step that reads so many values back.";
  PlanEntry entry = entry_for(scene, change);
  entry.saving = {saving, kUnmeasured.low * saving, 0.5, SavingBasis::per_sample};
  return entry;
}

// Of a step, or else of the window. The measured length stands where the replay agrees with it.
double length_of(const Account& account, const Script& script, const Forecaster& forecaster) {
  const auto steps = static_cast<double>(account.window.steps.size());
  const double covered = steps > 0 ? script.steps() : script.share_of(account.window);
  const double replayed = forecaster.length_ns() / covered, measured = account.length_ns() / std::max(steps, 1.0);
  return std::abs(replayed - measured) < kNoticeableOverhead * measured ? measured : replayed;
}

Replayed plan_by_replay(const Account& account, const Report& report, Plan& plan) {
  Script script = script_of(account);
  const Forecaster forecaster(account, script);
  if (forecaster.length_ns() <= 0) return Replayed::nothing;
  const Program program = program_of(account);
  const Patterns patterns = patterns_of(account, script, program);
  Scene scene{account, report.gpus[report.main_gpu], script, program, patterns, {}};
  for (const Finding& finding : report.findings) {
    if (finding.gpu == report.main_gpu) scene.findings.push_back(&finding);
  }

  std::vector<Forecast> forecasts;
  for (Proposer* const proposer : kProposers) {
    std::optional<Candidate> change = proposer(scene);
    if (!change || !can_be_made(change->action, program)) continue;
    Saving saving = forecaster.saving_of(change->edits, change->error);
    saving.high = std::max(std::min(saving.high, change->most), saving.share);
    if (saving.share >= kSmallestSaving) forecasts.push_back({std::move(*change), saving});
  }
  std::ranges::stable_sort(forecasts, std::ranges::greater(), [](const Forecast& each) { return each.saving.share; });
  for (const auto& [change, saving] : forecasts) {
    PlanEntry& entry = plan.entries.emplace_back(entry_for(scene, change));
    entry.saving = saving;
    entry.gpu = report.main_gpu;
    for (const Finding* finding : scene.findings) {
      if (std::ranges::count(change.causes, finding->cause) > 0)
        entry.causes.push_back(finding - report.findings.data());
    }
  }
  if (!forecasts.empty()) plan.total = total_of(forecasts, forecaster);
  if (auto entry = little_helps(plan) ? larger_batch(scene, forecaster) : std::nullopt) {
    entry->gpu = report.main_gpu;
    plan.entries.push_back(std::move(*entry));
  }
  plan.unjudged = std::min(unjudged_ns(script) / forecaster.length_ns(), 1.0);
  plan.overhead_guessed = forecaster.overhead_guessed();
  if (account.has_timeline()) plan.length_ns = length_of(account, script, forecaster);
  return script.has_host ? Replayed::kernels_and_host : Replayed::kernels;
}

// Such savings are taken to be independent of the rest.
void add_to_total(const Saving& saving, std::optional<Saving>& total) {
  if (!total) total = Saving{.basis = saving.basis};
  for (const auto part : {&Saving::share, &Saving::low, &Saving::high})
    (*total).*part += (1 - (*total).*part) * saving.*part;
}

}  // namespace

Plan plan_for(const Job& job, const Report& report) {
  Plan plan;
  if (job.gpus.empty()) return plan;
  const Account& account = job.gpus[report.main_gpu];
  plan.too_short = is_too_short(account, report.findings);
  if (plan.too_short) return plan;
  const bool replayable = account.length_ns() > 0 && !report.ran_on_sick_card() && !only_collectives(account);
  const Replayed replayed = replayable ? plan_by_replay(account, report, plan) : Replayed::nothing;
  const bool little_else = little_helps(plan);
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const Finding& finding = report.findings[i];
    if (!stands_alone(finding, replayed, little_else)) continue;
    plan.entries.push_back(entry_from(finding, i));
    if (!plan.total || plan.total->basis == finding.saving.basis) add_to_total(plan.entries.back().saving, plan.total);
  }
  std::ranges::stable_sort(plan.entries, std::ranges::greater(),
                           [](const PlanEntry& entry) { return entry.saving.share; });
  return plan;
}

}  // namespace gpuwhy
