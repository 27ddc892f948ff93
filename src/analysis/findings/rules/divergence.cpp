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

std::optional<Proposal> find_divergence(const Account& account, const Unclaimed& unclaimed) {
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const KernelCounters* counters = telling_counters(work);
    if (counters == nullptr || !counters->active_lanes || *counters->active_lanes > kMostLanes) continue;
    const double load = instruction_load(*counters).value_or(kFullLoad / 2);
    if (load < kLeastLoad) continue;
    const double left = unclaimed.left_ns(i);
    const double wasted = std::min(load / kFullLoad, 1.0) * (1 - *counters->active_lanes / kUsualLanes);
    Saving saving = down_to(left, std::max(left * (1 - wasted), roofs_of(work, account.peaks).binding_ns()));
    saving.low_ns = std::min(saving.low_ns, saving.ns / 2);  // not all work can be sorted
    proposal.claim(i, Line::inefficient, saving);
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main_work()];
  const int warp = account.timeline.gpu().device.warp_size.value_or(32);
  const double threads = account.timeline.recording().geometries[main.parts[0].geometry].threads();
  Finding& finding = proposal.finding;
  finding.summary =
      fmt::format("{} runs {:.1f} of a warp's {} lanes per instruction, for {}.", label_of(account, main),
                  *main.parts[0].counters->active_lanes * warp, warp, time_per_step(account, main.own_ns()));
  finding.fix = threads <= kMostLanes * warp
                    ? fmt::format("Its blocks have {} threads: launch a multiple of {}, such as 256.", threads, warp)
                    : "Make neighbouring threads take the same path: sort or group the work by branch and by loop "
                      "length, or give each case its own kernel.";
  finding.evidence = Evidence::measured;
  return proposal;
}

}  // namespace gpuwhy
