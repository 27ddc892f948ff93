#include "analysis/trials/agenda.hpp"

#include <utility>

#include "analysis/findings/signs/feeding.hpp"
#include "analysis/trials/switches.hpp"

namespace gpuwhy {
namespace {

constexpr double kUsualCompileS = 60;
constexpr double kWorthGoingBack = 0.1;
constexpr std::int64_t kFewestWorkers = 4;  // loading also waits for disks, so even few cores gain by these

}  // namespace

void Agenda::replan(const std::optional<Report>& report, const Standing& standing) {
  predicts_ = report.has_value();
  if (!report) return;
  plan_ = report->plan.entries;
  if (!plan_.empty()) half_ = plan_[0].program.half;
  std::erase_if(plan_, [](const PlanEntry& entry) { return !is_automatic(entry.action, entry.program); });
  for (const PlanEntry& entry : plan_) {
    if (!compiles(entry.action.id) || tried_.contains(entry.action.id)) continue;
    promises_[entry.action.id].push_back({standing.kept, standing.measured.step.ns * (1 - entry.saving.share)});
  }
}

// An earlier action can get in a compiler's way. If the last trial fell well short of what a plan promised for it with
// fewer actions, it is tried with those alone.
std::optional<Prospect> Agenda::go_back(const Standing& standing) {
  const std::optional<ActionId> id = std::exchange(last_, std::nullopt);
  if (!id || options_.only) return std::nullopt;
  std::vector<Promise> earlier = std::exchange(promises_[*id], {});
  std::erase_if(earlier, [&](const Promise& promise) { return promise.after == tried_[*id].after; });
  if (earlier.empty() || ruled_out_.contains(*id)) return std::nullopt;
  const Promise& best = *std::ranges::min_element(earlier, {}, &Promise::step_ns);
  const double saving = 1 - best.step_ns / standing.measured.step.ns;
  return saving < kWorthGoingBack ? std::nullopt : std::optional(Prospect{{*id}, saving, best.after});
}

Action Agenda::with_parameters(ActionId id, const Standing& standing) const {
  if (id == ActionId::autocast) return {id, half_};
  if (id != ActionId::loader_workers) return {id};
  const std::int64_t most = std::max(options_.cores / std::ssize(standing.run.ranks), kFewestWorkers);
  const std::int64_t now = standing.run.ranks[0].workers;
  return {id, Resize{.to = std::min(now == 0 ? kLoaderWorkers : 2 * now, most)}};
}

// An action gets a second trial with other parameters, or once the others have left it twice the share.
bool Agenda::is_worth_trying(const PlanEntry& entry, const Standing& standing) const {
  const Action action = with_parameters(entry.action.id, standing);
  const auto is_kept = [&](const Action& one) { return std::ranges::count(standing.kept, one) > 0; };
  if (ruled_out_.contains(action.id) || is_kept(action) ||
      (action.id == ActionId::compile && is_kept({ActionId::cuda_graphs})))
    return false;
  const auto before = tried_.find(action.id);
  if (before == tried_.end() || before->second.action != action) return true;
  return predicts_ && entry.saving.share > 2 * before->second.predicted_saving.value_or(1);
}

// The most saving for each second of trial comes first. So compiling tends to come late, and fewer trials wait for it.
std::optional<Prospect> Agenda::take(const Standing& standing) {
  if (std::optional<Prospect> again = go_back(standing)) return again;
  const PlanEntry* entry = nullptr;
  ActionId id{};
  if (options_.only) {
    if (taken_ == options_.only->size()) return std::nullopt;
    id = (*options_.only)[taken_++];
    const auto planned = std::ranges::find(plan_, id, [](const PlanEntry& one) { return one.action.id; });
    if (planned != plan_.end()) entry = &*planned;
  } else {
    const auto worth = [&](const PlanEntry& one) {
      return one.saving.share / (standing.run.seconds + (compiles(one.action.id) ? kUsualCompileS : 0));
    };
    for (const PlanEntry& one : plan_) {
      if (is_worth_trying(one, standing) && (entry == nullptr || worth(one) > worth(*entry))) entry = &one;
    }
    if (entry == nullptr) return std::nullopt;
    id = entry->action.id;
  }
  const bool predicted = entry != nullptr && predicts_;
  last_ = id;
  return tried_[id] = {with_parameters(id, standing), predicted ? std::optional(entry->saving.share) : std::nullopt,
                       standing.kept};
}

}  // namespace gpuwhy
