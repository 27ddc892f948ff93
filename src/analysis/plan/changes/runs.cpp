#include "analysis/plan/changes/runs.hpp"

#include <span>

#include "analysis/account/roofline.hpp"

namespace gpuwhy {
namespace {

// The share of the bandwidth that kernels of a kind were seen to reach, where no shapes tell.
constexpr double kStridedRate = 0.5;
constexpr double kPlainBatchNormRate = 0.3;

double at_full_bandwidth(const Launch& launch, const Peaks& peaks) {
  const Work& work = *launch.work;
  const auto good = work.has_shapes() ? good_ns(work, peaks, Precision::fp32) : std::nullopt;
  if (good && work.parts.size() == 1)
    return launch.gpu_ns * std::clamp(*good / work.time_ns(), kPlainBatchNormRate, 1.0);
  return launch.gpu_ns * (launch.role() == Role::plain_batch_norm ? kPlainBatchNormRate
                          : launch.kernel->strided                ? kStridedRate
                                                                  : 1);
}

bool only_moves(const Launch& launch) {
  return launch.kernel->category == Category::copy && launch.role() != Role::fill;
}

// It reads one tensor, which is as large as the one that was just written.
bool only_follows(const Launch& launch, const Launch& before) {
  const OpCost& cost = launch.work->cost;
  return launch.work->has_shapes() && launch.kernel->category == Category::elementwise && cost.elements > 0 &&
         cost.elements == before.work->cost.elements && cost.bytes <= cost.read_bytes + cost.written_bytes;
}

// A cast costs a fused kernel nothing, unless it is all that there is, and a softmax between casts reads narrow data.
double fused_ns(std::span<const Launch> run, Fusion fusion, const Peaks& peaks) {
  const bool casts = std::ranges::any_of(run, only_moves);
  double all = 0, longest = 0;
  for (const Launch& launch : run) {
    const bool narrows = only_moves(launch) || (casts && launch.kernel->category == Category::softmax);
    const double ns = at_full_bandwidth(launch, peaks) / (narrows ? 2 : 1);
    all += only_moves(launch) || (&launch != run.data() && only_follows(launch, (&launch)[-1])) ? 0 : ns;
    longest = std::max(longest, ns);
  }
  return fusion.slowness * (longest + fusion.rest * std::max(all - longest, 0.0));
}

}  // namespace

double fuse_runs(const Scene& scene, const std::function<bool(const Launch&)>& joins, Fusion fusion,
                 Candidate& change) {
  const std::vector<Launch>& launches = scene.launches();
  double runs_ns = 0;
  for (std::size_t first = 0, last = 0; first < launches.size(); first = std::max(last, first + 1)) {
    double before = 0;
    for (last = first; last < launches.size() && joins(launches[last]); ++last) {
      if (last > first && (launches[last - 1].awaited || launches[last].step != launches[first].step)) break;
      before += launches[last].gpu_ns;
    }
    if (last - first < 2 || before <= 0) continue;
    const double after = fused_ns(std::span(launches).subspan(first, last - first), fusion, scene.account.peaks);
    for (std::size_t i = first; i < last; ++i) {
      change[i].gpu = std::min(std::max(after, kLeastKernelNs) / before, 1.0);
      change[i].gap = 1.0 / static_cast<double>(last - first);
    }
    runs_ns += before;
  }
  return runs_ns;
}

}  // namespace gpuwhy
