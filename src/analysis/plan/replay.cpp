#include "analysis/plan/replay.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr std::size_t kQueueDepth = 1024;  // launches by which the host can be ahead

// A factor over 1 is a cost, which stays whatever else is done.
double better(double a, double b) { return std::max(a, b) > 1 ? a * b : std::min(a, b); }

}  // namespace

Edits together(std::span<const Edits* const> changes) {
  Edits all;
  std::vector<double> width;
  for (const Edits* change : changes) {
    all.of.resize(change->of.size());
    width.resize(change->of.size(), 1);
    all.least_ns = std::max(all.least_ns, change->least_ns);
    for (std::size_t i = 0; i < all.of.size(); ++i) {
      const Edit& edit = change->of[i];
      double& gpu = change->narrows ? width[i] : all.of[i].gpu;
      gpu = better(gpu, edit.gpu);
      all.of[i].gap = std::min(all.of[i].gap, edit.gap);
      for (std::size_t chore = 0; chore < kChoreCount; ++chore)
        all.of[i].host.values[chore] = better(all.of[i].host.values[chore], edit.host.values[chore]);
      all.of[i].unawaited |= edit.unawaited;
    }
  }
  for (std::size_t i = 0; i < width.size(); ++i) all.of[i].gpu *= width[i];
  return all;
}

// Each clock's last lap is its steady pace: the slower of the two sets that of both.
double replay(const Script& script, const Edits& edits, double pace) {
  const Edit unchanged;
  std::vector<double> ends(kQueueDepth);
  double host = 0, gpu = 0, host_before = 0, gpu_before = 0;
  std::size_t count = 0;
  const int laps = script.launches.size() > 4 * kQueueDepth ? 2 : 3;
  for (int lap = 0; lap < laps; ++lap) {
    host_before = host;
    gpu_before = gpu;
    for (std::size_t i = 0; i < script.launches.size(); ++i) {
      const Launch& launch = script.launches[i];
      const Edit& edit = edits.of.empty() ? unchanged : edits.of[i];
      host += (pace - 1) * launch.host_ns[Chore::launching] * edit.host[Chore::launching];
      for (std::size_t chore = 0; chore < kChoreCount; ++chore)
        host += launch.host_ns.values[chore] * edit.host.values[chore];
      gpu += launch.held_ns;
      if (edit.gpu > 0) {
        double& slot = ends[count++ % kQueueDepth];
        host = std::max(host, slot);
        slot = gpu =
            std::max(gpu + launch.gap_ns * edit.gap, host + launch.latency_ns * edit.gap) + launch.gpu_ns * edit.gpu;
      }
      if (launch.awaited && !edit.unawaited) host = std::max(host, gpu);
    }
  }
  return std::max({gpu - gpu_before, host - host_before, edits.least_ns});
}

double pace_for(const Script& script, double length_ns, double usual) {
  constexpr double kTolerance = 0.02, kFastest = 0.25;
  constexpr int kHalvings = 8;
  const double at_usual = replay(script, {}, usual);
  if (std::abs(at_usual - length_ns) <= kTolerance * length_ns) return usual;
  const bool faster = at_usual > length_ns;
  const double aim = length_ns * (faster ? 1 + kTolerance / 2 : 1 - kTolerance / 2);
  double low = faster ? kFastest : usual, high = faster ? usual : 1;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (replay(script, {}, middle) > aim ? high : low) = middle;
  }
  return (low + high) / 2;
}

}  // namespace gpuwhy
