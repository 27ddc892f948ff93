#include "analysis/plan/proposer.hpp"

namespace gpuwhy {
namespace {

// The findings' helpers take sums over the account's whole window.
double in_window(const Scene& scene, double amount) {
  const std::size_t steps = scene.account.window.steps.size();
  if (steps > 0) return amount * static_cast<double>(steps) / scene.script.steps();
  const auto covered = static_cast<double>(scene.script.window.length());
  return covered > 0 ? amount * static_cast<double>(scene.account.window.length()) / covered : amount;
}

}  // namespace

const Finding* Scene::finding(Cause cause) const {
  const auto found = std::ranges::find(findings, cause, &Finding::cause);
  return found == findings.end() ? nullptr : *found;
}

bool Scene::in_optimizer(const Launch& launch) const {
  const Pass pass = account.timeline.site(launch.site).pass;
  return pass == Pass::optimizer || (pass == Pass::unknown && gpuwhy::in_optimizer(account, *launch.work));
}

double Scene::host_ns(Chore chore) const {
  double ns = 0;
  for (const Launch& launch : launches()) ns += launch.host_ns[chore];
  return ns;
}

std::string Scene::time_text(double ns) const { return time_per_step(account, in_window(*this, ns)); }

std::string Scene::count_text(double count, std::string_view noun) const {
  return count_per_step(account, in_window(*this, count), noun);
}

double shortened_to(const Launch& launch, double ns) {
  return launch.gpu_ns > 0 ? std::min(std::max(ns, kLeastKernelNs * launch.calls) / launch.gpu_ns, 1.0) : 1;
}

std::optional<Candidate> from_rule(const Scene& scene, Cause cause, Rule* rule, std::optional<ActionId> only) {
  const std::vector<Work>& works = scene.account.works();
  std::optional<Proposal> proposal = rule(scene.account, all_time_of(scene.account));
  if (!proposal) return std::nullopt;
  std::erase_if(proposal->claims, [&](const Claim& claim) {
    return claim.work == kNone || only.value_or(claim.action.id) != claim.action.id;
  });
  if (proposal->claims.empty()) return std::nullopt;

  constexpr double kLeastLeft = 0.01;  // a kernel that is left with no time would count as removed
  std::vector<double> saved(works.size());
  for (const Claim& claim : proposal->claims) saved[claim.work] += claim.gain.ns / works[claim.work].own_ns();
  Candidate candidate(scene, proposal->main().action, {cause});
  for (std::size_t i = 0; i < scene.launches().size(); ++i)
    candidate[i].gpu = std::max(1 - saved[scene.launches()[i].work - works.data()], kLeastLeft);
  candidate.reason = proposal->finding.summary;
  candidate.caveat = proposal->finding.caveat;
  if (!works[proposal->main().work].cost.known()) candidate.error = kLooselyModelled;
  return candidate;
}

}  // namespace gpuwhy
