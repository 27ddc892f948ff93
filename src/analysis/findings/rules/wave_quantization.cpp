// A matmul's tiles stick out over the matrix, or its last wave of tiles leaves most SMs empty.
#include <algorithm>

#include "analysis/account/roofline.hpp"
#include "analysis/findings/rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kGoodEnough = 0.85;
constexpr double kSustainedRate = 0.6;  // of the peak: about where the power limit holds a card, however full its waves
constexpr double kShortestTiledCallNs = 10'000;
constexpr double kSplitBlocksPerTile = 1.5;  // more than this, and the kernel splits K to fill the SMs
constexpr double kBestOverGood = 1.1;        // whole waves run a little above the usual good rate

struct Fit {
  double efficiency = 1;
  std::optional<GemmTile> tile;
};

// A persistent kernel has one block for each SM, which leaves when the tiles run out. Only counters show that, and
// only where it clearly outweighs the ramps of a short kernel.
Fit measured_fit(const Part& main) {
  constexpr double kClearlyEmpty = 0.7;
  constexpr double kLongCallNs = 50'000;
  if (!main.counters || main.counters->confidence.value_or(1) < 0.5 || main.time_ns < kLongCallNs * main.calls)
    return {};
  const double active = main.counters->sm_active.value_or(1);
  return active <= kClearlyEmpty ? Fit{active} : Fit{};
}

Fit fit_of(const Work& work, const Account& account) {
  const Part& main = work.parts[0];
  if (!work.cost.gemm || work.kernel.tile_m == 0) {
    // The grid alone shows a last wave, unless the kernel is persistent.
    const bool several_waves = main.occupancy && main.occupancy->waves > 1;
    return several_waves ? Fit{main.sm_active().value_or(1)} : measured_fit(main);
  }
  // A name does not say which way round its tile lies, so take the kinder one.
  Fit best{0};
  for (const GemmTile tile :
       {GemmTile{work.kernel.tile_m, work.kernel.tile_n}, GemmTile{work.kernel.tile_n, work.kernel.tile_m}}) {
    const GemmTiling tiling = tiling_of(*work.cost.gemm, tile, *account.peaks.sms);
    if (tiling.efficiency() > best.efficiency) best = {tiling.efficiency(), tile};
  }
  const auto tiles = static_cast<double>(tiling_of(*work.cost.gemm, *best.tile, *account.peaks.sms).tiles);
  const double blocks = main.geometry == kNone ? 0 : account.timeline.recording().geometries[main.geometry].blocks();
  return blocks > kSplitBlocksPerTile * tiles ? Fit{} : best;
}

Action fuller_waves(const Work& work, const Fit& fit, int sms) {
  const std::vector<GemmShape> shapes =
      fit.tile ? fuller_shapes(*work.cost.gemm, *fit.tile, sms) : std::vector<GemmShape>{};
  if (shapes.empty()) return {ActionId::fill_waves};
  return {ActionId::fill_waves, Reshape{*work.cost.gemm, shapes[0]}};
}

}  // namespace

std::optional<Proposal> rules::wave_quantization(const Account& account, const Unclaimed& unclaimed) {
  if (account.peaks.sms.value_or(0) <= 0) return std::nullopt;
  Proposal proposal;
  for (Index i = 0; i < account.works().size(); ++i) {
    const Work& work = account.works()[i];
    const Roofs roofs = roofs_of(work, account.peaks);
    const bool math_bound = roofs.math_ns >= roofs.memory_ns && !work.kernel.matrix_vector;
    if (work.category != Category::matmul || !math_bound || work.time_ns() < kShortestTiledCallNs * work.calls)
      continue;
    if (roofs.math_ns >= kSustainedRate * work.time_ns()) continue;
    const Fit fit = fit_of(work, account);
    if (fit.efficiency >= kGoodEnough) continue;
    const double left = unclaimed.left_ns(i);
    const double good = good_ns(work, account.peaks, work.pipe.value_or(Precision::fp16)).value_or(0);
    proposal.shorten(i, Line::empty_sms, fuller_waves(work, fit, *account.peaks.sms), left,
                     std::max(left * fit.efficiency, good / kBestOverGood));
  }
  if (proposal.claims.empty()) return std::nullopt;

  const Work& main = account.works()[proposal.main().work];
  const Fit fit = fit_of(main, account);
  const int sms = *account.peaks.sms;
  if (fit.tile) {
    const GemmTiling tiling = tiling_of(*main.cost.gemm, *fit.tile, sms);
    proposal.finding.summary = fmt::format("A matmul's {} of {}x{} take {} on {} SMs and fill only {} of that.",
                                           format_count(tiling.tiles, "tile"), fit.tile->m, fit.tile->n,
                                           format_count(tiling.waves, "wave"), sms, format_percent(fit.efficiency));
  } else if (const auto& occupancy = main.parts[0].occupancy; occupancy && occupancy->waves > 1) {
    proposal.finding.summary = fmt::format("A matmul runs {} waves of blocks, and the last leaves most SMs empty.",
                                           format_number(occupancy->waves));
  } else {
    proposal.finding.summary = fmt::format(
        "A matmul keeps the SMs busy for only {} of its time: its last wave of tiles leaves most of them empty.",
        format_percent(fit.efficiency));
  }
  return proposal;
}

}  // namespace gpuwhy
