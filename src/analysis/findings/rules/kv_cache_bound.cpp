// Each decode step reads the whole KV cache of its requests, and more requests only make that larger.
#include "analysis/account/phases.hpp"
#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"

namespace gpuwhy {

std::optional<Proposal> rules::kv_cache_bound(const Account& account, const Unclaimed& unclaimed) {
  constexpr double kLeastRoofShare = 0.25;  // under this, fewer bytes would hardly shorten the kernel
  constexpr double kOfHalf = 0.8;           // of half the reading, since narrow values must be converted
  if (!account.window.is_served()) return std::nullopt;
  const std::vector<double> in_decode = shares_in(account, Phase::decode);
  Proposal proposal;
  double bytes = 0, time_ns = 0;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const Roofs roofs = roofs_of(work, account.peaks);
    const int width = work.cost.cache_width != 0 ? work.cost.cache_width : work.kernel.element_bytes;
    if (work.category != Category::attention || work.kernel.own_cache || width == 1 || in_decode[i] <= 0) continue;
    if (roofs.memory_ns <= roofs.math_ns || roofs.memory_ns < kLeastRoofShare * work.time_ns()) continue;
    const double least_ns = in_decode[i] * kOfHalf * roofs.memory_ns / 2;
    const double most_ns = std::max(in_decode[i] * unclaimed.left_ns(i) / 2, least_ns);
    proposal.claim(i, Line::memory_bound, {ActionId::quantize_kv_cache}, {(least_ns + most_ns) / 2, least_ns, most_ns});
    bytes += in_decode[i] * work.bytes().value_or(0);
    time_ns += in_decode[i] * work.own_ns();
  }
  proposal.finding.summary = fmt::format("Attention reads {1} from the KV cache, which takes {0}.",
                                         time_per_step(account, time_ns), bytes_per_step(account, bytes));
  return proposal;
}

}  // namespace gpuwhy
