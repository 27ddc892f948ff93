#include "analysis/trials/agenda.hpp"

#include "analysis/findings/signs/feeding.hpp"
#include "analysis/trials/switches.hpp"

namespace gpuwhy {
namespace {

constexpr double kUsualCompileS = 60;
constexpr std::int64_t kFewestWorkers = 4;  // loading also waits for disks, so even few cores gain by these

}  // namespace

void Agenda::replan(const std::optional<Report>& report) {
  predicts_ = report.has_value();
  if (!report) return;
  plan_ = report->plan.entries;
  if (!plan_.empty()) half_ = plan_[0].program.half;
  std::erase_if(plan_, [](const PlanEntry& entry) { return !is_automatic(entry.action, entry.program); });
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
  return tried_[id] = {with_parameters(id, standing), predicted ? std::optional(entry->saving.share) : std::nullopt};
}

}  // namespace gpuwhy
