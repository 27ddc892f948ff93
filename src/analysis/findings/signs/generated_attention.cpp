#include "analysis/findings/signs/generated_attention.hpp"

#include <algorithm>

namespace gpuwhy {
namespace {

// A matmul that reads or writes 16-bit scores does as many FLOPs for each byte as a head has dimensions.
constexpr double kNarrowestHead = 24, kWidestHead = 160;
constexpr double kShortestScoresNs = 30'000;

double flops_per_byte(const Work& work) { return work.cost.flops.value_or(0) / work.cost.bytes.value_or(1); }

}  // namespace

bool is_as_narrow_as_a_head(const Work& work) {
  return work.category == Category::matmul && work.cost.bytes && work.time_ns() >= kShortestScoresNs * work.calls &&
         flops_per_byte(work) >= kNarrowestHead && flops_per_byte(work) <= kWidestHead;
}

std::vector<std::vector<const Call*>> generated_attentions(const Account& account) {
  if (account.timeline.recording().framework != Framework::jax) return {};
  std::vector<std::vector<const Call*>> attentions;
  std::vector<const Call*> run;
  const auto work_of = [&](const Call* call) -> const Work& { return account.works()[call->work]; };
  const auto is_matmul = [&](const Call* call) { return is_as_narrow_as_a_head(work_of(call)); };
  const auto close = [&] {
    while (!run.empty() && !is_matmul(run.back())) run.pop_back();
    if (!std::ranges::all_of(run, is_matmul)) attentions.push_back(run);
    run.clear();
  };
  for (const Call& call : account.work_table.sequence) {
    const Work& work = work_of(&call);
    if (!run.empty()) {
      const Work& first = work_of(run[0]);
      if (10 * work.time_ns() / work.calls < first.time_ns() / first.calls) continue;
      const bool streams_scores = 2 * work.cost.bytes.value_or(0) >= first.cost.bytes.value_or(0);
      if (!streams_scores || flops_per_byte(work) > kWidestHead) close();
    }
    if (!run.empty() || is_matmul(&call)) run.push_back(&call);
  }
  close();
  return attentions;
}

}  // namespace gpuwhy
