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

std::optional<Proposal> rules::small_grid(const Account& account, const Unclaimed& unclaimed) {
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
    const Action action{work.category == Category::matmul ? ActionId::batch_matmuls : ActionId::split_rows};
    proposal.shorten(i, Line::empty_sms, action, left, std::max(left - gain, floor));
  }
  if (proposal.claims.empty() || worst == nullptr) return std::nullopt;

  const auto blocks = static_cast<std::int64_t>(geometries[worst->geometry].blocks());
  proposal.finding.summary =
      fmt::format("{} launches {} on {} SMs, so {} of the GPU is empty while it runs.",
                  short_kernel_name(account.timeline.name(worst->name)), format_count(blocks, "block"),
                  *account.peaks.sms, format_percent(1 - 1.0 * blocks / *account.peaks.sms));
  return proposal;
}

}  // namespace gpuwhy
