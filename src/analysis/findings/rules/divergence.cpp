// A warp issues each instruction for all its lanes, so the lanes that a branch or a small block leaves out are lost.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "analysis/findings/signs/kernel_counters.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostLanes = 0.6;
constexpr double kUsualLanes = 0.95;  // predication costs any kernel a few
// From this load on, instructions alone set a kernel's pace. Under the least, it mostly waits for something else.
constexpr double kFullLoad = 0.6;
constexpr double kLeastLoad = 0.15;

}  // namespace

std::optional<Proposal> rules::divergence(const Account& account, const Unclaimed& unclaimed) {
  const int warp = account.timeline.gpu().device.warp_size.value_or(32);
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const KernelCounters* counters = reliable_counters(work);
    if (counters == nullptr || !counters->active_lanes || *counters->active_lanes > kMostLanes) continue;
    const double load = instruction_load(*counters).value_or(kFullLoad / 2);
    if (load < kLeastLoad) continue;
    const double left = unclaimed.left_ns(i);
    const double wasted = std::min(load / kFullLoad, 1.0) * (1 - *counters->active_lanes / kUsualLanes);
    const double threads = account.timeline.recording().geometries[work.parts[0].geometry].threads();
    const Action action = threads <= kMostLanes * warp
                              ? Action{ActionId::whole_warps, Resize{static_cast<std::int64_t>(threads), warp}}
                              : Action{ActionId::group_by_branch};
    proposal.shorten(i, Line::inefficient, action, left,
                     std::max(left * (1 - wasted), roofs_of(work, account.peaks).binding_ns()));
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main().work];
  Finding& finding = proposal.finding;
  finding.summary =
      fmt::format("{} runs {:.1f} of a warp's {} lanes per instruction, for {}.", label_of(account, main),
                  *main.parts[0].counters->active_lanes * warp, warp, time_per_step(account, main.own_ns()));
  finding.evidence = Evidence::measured;
  return proposal;
}

}  // namespace gpuwhy
