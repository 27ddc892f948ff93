// A long kernel with fewer blocks than the GPU has SMs.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kMostFill = 0.6;
// Spreading a kernel shorter than this gains next to nothing.
constexpr double kShortestSmallGridCallNs = 10'000;
constexpr double kFastestCallNs = 5'000;
constexpr double kNearMemoryRoof = 0.5;

}  // namespace

std::optional<Proposal> find_small_grid(const Account& account, const Unclaimed& unclaimed) {
  if (!account.peaks.sms) return std::nullopt;
  const std::vector<Geometry>& geometries = account.timeline.recording().geometries;
  Proposal proposal;
  const Part* worst = nullptr;
  double worst_ns = 0;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const bool at_memory_roof = roofs_of(work, account.peaks).memory_ns > kNearMemoryRoof * work.time_ns();
    if (work.lane != Lane::compute || work.own_ns() <= 0 || at_memory_roof) continue;
    const double left = unclaimed.left_ns(i);
    double gain = 0;
    for (const Part& part : work.parts) {
      if (part.geometry == kNone || part.own_ns <= 0 || part.time_ns < kShortestSmallGridCallNs * part.calls) continue;
      // Kernels that overlap fill each other's empty SMs.
      const double fill = geometries[part.geometry].blocks() / *account.peaks.sms * part.time_ns / part.own_ns;
      if (fill > kMostFill) continue;
      const double part_left = left * part.own_ns / work.own_ns();
      const double part_gain = std::max(part_left - std::max(part_left * fill, part.calls * kFastestCallNs), 0.0);
      gain += part_gain;
      if (part_gain <= worst_ns) continue;
      worst = &part;
      worst_ns = part_gain;
    }
    const double floor = good_ns(work, account.peaks, work.pipe.value_or(Precision::fp32)).value_or(0);
    Saving saving = down_to(left, std::max(left - gain, floor));
    saving.low_ns = std::min(saving.low_ns, saving.ns / 2);  // not all work can be divided
    proposal.claim(i, Line::empty_sms, saving);
  }
  if (proposal.claims.empty() || worst == nullptr) return std::nullopt;

  const auto blocks = static_cast<std::int64_t>(geometries[worst->geometry].blocks());
  proposal.finding.summary =
      fmt::format("{} launches {} on {} SMs, so {} of the GPU is empty while it runs.",
                  short_kernel_name(account.timeline.name(worst->name)), format_count(blocks, "block"),
                  *account.peaks.sms, format_percent(1 - 1.0 * blocks / *account.peaks.sms));
  proposal.finding.fix = account.works()[proposal.main_work()].category == Category::matmul
                             ? "Give it more output: a larger batch, or several such matmuls as one torch.bmm."
                             : "Give it more rows, or split each long row into chunks and combine them (torch.compile "
                               "does). In your own kernel, launch several blocks for each SM.";
  return proposal;
}

}  // namespace gpuwhy
