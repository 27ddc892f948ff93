#include "analysis/findings/signs/prefill.hpp"

#include "analysis/account/phases.hpp"
#include "analysis/account/roofline.hpp"

namespace gpuwhy {

std::vector<Index> prefill_matmuls(const Account& account) {
  if (!account.window.is_served()) return {};
  const std::vector<double> in_decode = shares_in(account, Phase::decode);
  std::vector<Index> matmuls;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const Roofs roofs = roofs_of(work, account.peaks);
    const bool large = roofs.math_ns > roofs.memory_ns && work.time_ns() > 0;
    if (work.category == Category::matmul && work.pipe >= Precision::fp16 && large && in_decode[i] < 0.5)
      matmuls.push_back(i);
  }
  return matmuls;
}

double best_roof_share(const Account& account, const std::vector<Index>& matmuls) {
  constexpr double kFairPart = 0.25;  // of the longest
  double longest_ns = 0, best = 0;
  for (const Index i : matmuls) longest_ns = std::max(longest_ns, account.works()[i].time_ns());
  for (const Index i : matmuls) {
    const Work& work = account.works()[i];
    if (work.time_ns() >= kFairPart * longest_ns)
      best = std::max(best, roofs_of(work, account.peaks).math_ns / work.time_ns());
  }
  return std::min(best, 1.0);
}

}  // namespace gpuwhy
