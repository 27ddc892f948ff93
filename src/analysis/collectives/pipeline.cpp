#include "analysis/collectives/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "analysis/collectives/names.hpp"

namespace gpuwhy {
namespace {

struct Stage {
  std::size_t rank = 0;
  double length_ns = 0;
  double work = 0;      // the share of its time outside collectives
  double messages = 0;  // these two are of one step
  double bursts = 0;    // of compute between messages
  double burst_ns = 0;
  bool named = false;  // its group is called a pipeline
  int group_size = 0;
};

bool is_message(const Traffic& traffic, const Exchange& call) { return is_point_to_point(traffic.rows[call.row].kind); }

Stage stage_of(const Participant& rank, std::size_t position) {
  constexpr double kLeastBurst = 0.2;  // of the mean compute between two messages
  const Traffic& traffic = rank.traffic;
  Stage stage{position, static_cast<double>(rank.window.length())};
  std::vector<Nanoseconds> computed;
  for (const Exchange& call : traffic.calls) {
    if (call.share > 0 && is_message(traffic, call)) computed.push_back(call.computed_ns);
  }
  const auto compute_ns = static_cast<double>(rank.sweep.in(Lane::compute));
  if (computed.empty() || compute_ns <= 0) return stage;
  const auto count = static_cast<double>(computed.size());
  const double least_ns = kLeastBurst * compute_ns / count;
  // What comes before the first message and after the last is one more.
  stage.bursts = compute_ns - static_cast<double>(computed.back() - computed.front()) > least_ns ? 1 : 0;
  for (std::size_t i = 1; i < computed.size(); ++i) {
    stage.bursts += static_cast<double>(computed[i] - computed[i - 1]) > least_ns ? 1 : 0;
  }
  stage.burst_ns = compute_ns / std::max(stage.bursts, 1.0);
  const double steps = std::max<double>(static_cast<double>(rank.window.steps.size()), 1);
  stage.messages = count / steps;
  stage.bursts /= steps;
  stage.work = 1 - static_cast<double>(rank.sweep.in(Lane::communication)) / stage.length_ns;
  for (const CollectiveRow& row : traffic.rows) {
    if (!is_point_to_point(row.kind)) continue;
    stage.named = stage.named || parallelism_named(row.purpose) == Parallelism::pipeline;
    stage.group_size = std::max(stage.group_size, row.group_size.value_or(0));
  }
  return stage;
}

// A stage that has drained waits in whichever collective ends the step.
bool is_stall(const Traffic& traffic, const Exchange& call, double long_ns) {
  return is_message(traffic, call) || (call.wait_ns >= long_ns && call.cause != WaitCause::experts);
}

// Where the neighbour's file is missing, the rank's own quickest message of that size stands for the transfer.
void find_lone_waits(Traffic& traffic) {
  std::map<double, Nanoseconds> quickest;  // by size
  const auto is_lone = [&](const Exchange& call) { return is_message(traffic, call) && !call.transfer_ns; };
  for (const Exchange& call : traffic.calls) {
    if (!is_lone(call)) continue;
    Nanoseconds& least = quickest.try_emplace(call.bytes, call.time.length()).first->second;
    least = std::min(least, call.time.length());
  }
  for (Exchange& call : traffic.calls) {
    if (is_lone(call)) call.wait_ns = std::max(call.exposed_ns - static_cast<double>(quickest[call.bytes]), 0.0);
  }
}

// The two ends of a pipeline have one neighbour, and so about half as many messages.
int count_ends(const std::vector<Stage>& stages) {
  constexpr double kFewer = 0.75;
  const double most = std::ranges::max(stages, {}, &Stage::messages).messages;
  return static_cast<int>(std::ranges::count_if(stages, [&](const Stage& s) { return s.messages < kFewer * most; }));
}

// Ranks that exchange data in step wait a little each time, and the busiest hardly at all. In a pipeline even that one
// waits for whole microbatches, a few times in every step.
bool forms_pipeline(std::span<const Participant> ranks, const std::vector<Stage>& stages, double long_ns) {
  constexpr double kLeastInMessages = 1.0 / 3, kMostLongWaits = 4;
  if (std::ranges::all_of(stages, &Stage::named)) return true;
  double stalls_ns = 0, messages_ns = 0;
  bool directed = false;
  for (const Stage& stage : stages) {
    const Traffic& traffic = ranks[stage.rank].traffic;
    for (const Exchange& call : traffic.calls) {
      stalls_ns += is_stall(traffic, call, long_ns) ? call.wait_ns : 0;
      messages_ns += is_message(traffic, call) ? call.wait_ns : 0;
      directed = directed || traffic.rows[call.row].kind == CollectiveKind::receive;
    }
  }
  const Participant& busiest = ranks[stages[0].rank];
  double short_ns = 0, whole_ns = 0, long_waits = 0;
  for (const Exchange& call : busiest.traffic.calls) {
    if (!is_stall(busiest.traffic, call, long_ns)) continue;
    (call.wait_ns >= long_ns ? whole_ns : short_ns) += call.wait_ns;
    long_waits += call.wait_ns >= long_ns ? 1 : 0;
  }
  const auto steps = static_cast<double>(busiest.window.steps.size());
  const bool symmetric = !directed && count_ends(stages) == 0;
  return messages_ns > kLeastInMessages * stalls_ns && whole_ns > short_ns && long_waits >= steps &&
         (!symmetric || long_waits <= kMostLongWaits * std::max(steps, 1.0));
}

// From its group, or from how many of the ranks are ends.
std::optional<int> count_stages(const std::vector<Stage>& stages, int world_size) {
  if (stages[0].named && stages[0].group_size > 1) return stages[0].group_size;
  if (std::ssize(stages) != world_size) return std::nullopt;
  const int ends = count_ends(stages);
  if (world_size == 2) return 2;
  return ends > 0 && 2 * world_size % ends == 0 ? std::optional(2 * world_size / ends) : std::nullopt;
}

// With M microbatches, the busiest of P stages waits for one microbatch's time in each of the others. Where it is much
// the busiest, the later ones may fit into its own work.
std::optional<Schedule> schedule_of(const std::vector<Stage>& stages, const Pipeline& pipeline, int world_size) {
  constexpr double kMost = 1 << 20, kTolerance = 0.15, kUneven = 1.05;
  const std::optional<int> counted = count_stages(stages, world_size);
  const bool uneven = pipeline.busiest_over_mean > kUneven;
  if (uneven && !counted) return std::nullopt;
  // Each microbatch passes twice. An inner stage computes once in each pass, and an end sends or receives once.
  for (const double passes :
       {std::ranges::max(stages, {}, &Stage::bursts).bursts, std::ranges::min(stages, {}, &Stage::messages).messages}) {
    const double microbatches = std::round(passes / 2);
    const double depth = (microbatches * pipeline.bubble / stages[0].work + 1) * pipeline.busiest_over_mean;
    if (microbatches < 1 || microbatches > kMost || depth > kMost) continue;
    const int count = counted.value_or(static_cast<int>(std::lround(depth)));
    if (count < 2 || world_size % count != 0) continue;
    const double error = (depth - count) / (count - 1);
    if (error < kTolerance && (error > -kTolerance || (uneven && count > 2))) {
      return Schedule{count, static_cast<int>(microbatches)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Pipeline> find_pipeline(std::span<const Participant> ranks) {
  std::vector<Stage> stages;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const Stage stage = stage_of(ranks[i], i);
    if (stage.messages > 0 && stage.work > 0 && ranks[i].traffic.matched_ns() > 0) stages.push_back(stage);
  }
  if (stages.size() < 2) return std::nullopt;
  const double long_ns = std::ranges::min(stages, {}, &Stage::burst_ns).burst_ns / 2;
  std::ranges::stable_sort(stages, std::ranges::greater(), &Stage::work);
  if (!forms_pipeline(ranks, stages, long_ns)) return std::nullopt;

  double mean_work = 0;
  for (const Stage& stage : stages) {
    mean_work += stage.work / static_cast<double>(stages.size());
    Traffic& traffic = ranks[stage.rank].traffic;
    find_lone_waits(traffic);
    for (Exchange& call : traffic.calls) {
      if (is_stall(traffic, call, long_ns)) call.cause = WaitCause::pipeline;
    }
  }
  const Stage& busiest = stages.front();
  const auto typical =
      std::find_if(stages.begin(), stages.end() - 1, [&](const Stage& s) { return s.work <= mean_work; });
  Pipeline pipeline{.busiest = busiest.rank,
                    .typical = typical->rank,
                    .bubble = ranks[busiest.rank].traffic.wait_ns(WaitCause::pipeline) / busiest.length_ns,
                    .busiest_over_mean = busiest.work / mean_work};
  if (!ranks[busiest.rank].window.steps.empty())
    pipeline.schedule = schedule_of(stages, pipeline, world_size_of(ranks));
  pipeline.uneven = std::max(busiest.work - mean_work, 0.0);
  if (const std::optional<Schedule>& schedule = pipeline.schedule) {
    // Even stages have a bubble too, which may be the larger one.
    const double even_bubble = mean_work * (schedule->stages - 1) / schedule->microbatches;
    pipeline.uneven = std::clamp(pipeline.uneven + pipeline.bubble - even_bubble, 0.0, pipeline.uneven);
  }
  return pipeline;
}

}  // namespace gpuwhy
