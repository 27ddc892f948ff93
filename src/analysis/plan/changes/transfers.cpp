// Data that crosses the bus.
#include "analysis/findings/signs/feeding.hpp"
#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {

std::optional<Candidate> propose::keep_data_on_gpu(const Scene& scene) {
  if (scene.patterns.round_trips.empty()) return std::nullopt;
  const std::vector<Launch>& launches = scene.launches();
  Candidate change(scene, {ActionId::keep_data_on_gpu}, {Cause::exposed_copies, Cause::input_stall, Cause::host_sync});
  double ns = 0;
  for (const std::size_t i : scene.patterns.round_trips) {
    ns += launches[i].gpu_ns;
    change[i].remove();
    change[i].host = {};
    Edit& next = change[(i + 1) % launches.size()];
    next.host[Chore::staging] = next.host[Chore::allocating] = 0;
    if (launches[i].event.kind == EventKind::copy_to_host) next.host[Chore::own_work] = 0;
  }
  change.reason =
      fmt::format("Data of one size goes to the host and comes back, and those copies take {}.", scene.time_text(ns));
  change.error = kLooselyModelled;
  change.caveat = "This holds if what comes back is what left, or is made from it.";
  return change;
}

std::optional<Candidate> propose::hide_copies(const Scene& scene) {
  const std::vector<Launch>& launches = scene.launches();
  if (!scene.script.recurs(scene.count(&Launch::is_bulk_copy)) || !scene.patterns.round_trips.empty())
    return std::nullopt;
  auto change = from_rule(scene, Cause::exposed_copies, rules::exposed_copies);
  if (!change) return change;
  change->edits.of.assign(launches.size(), {});
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!launches[i].is_bulk_copy()) continue;
    const GpuEvent& copy = launches[i].event;
    const auto ns = static_cast<double>(copy.end - copy.start);
    change->edits.least_ns +=
        copy.pageable && copy.bytes > 0 ? std::min(ns, static_cast<double>(copy.bytes) / kPinnedGbps) : ns;
    (*change)[i].gpu = 0;
    (*change)[i].unawaited = true;
    (*change)[i].host[Chore::staging] = (*change)[(i + 1) % launches.size()].host[Chore::staging] = 0;
  }
  change->error = kLooselyModelled;
  return change;
}

// A kernel that touches a page on the host stalls until it has moved. Prefetched, the same bytes go at the bus's rate.
std::optional<Candidate> propose::prefetch_pages(const Scene& scene) {
  const std::vector<Launch>& launches = scene.launches();
  std::vector<std::size_t> moves;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches[i].event.migration) moves.push_back(i);
  }
  const auto start_of = [&](std::size_t i) { return launches[i].event.start; };
  std::ranges::sort(moves, {}, start_of);
  Candidate change(scene, {ActionId::prefetch_pages}, {Cause::exposed_copies, Cause::uncoalesced, Cause::small_grid});
  double stalled = 0, stalled_ns = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const GpuEvent& kernel = launches[i].event;
    const auto first = std::ranges::lower_bound(moves, kernel.start, {}, start_of);
    const auto last = std::ranges::lower_bound(moves, kernel.end, {}, start_of);
    if (!launches[i].is_kernel() || first == last) continue;
    double bytes = 0;
    for (auto move = first; move != last; ++move) bytes += static_cast<double>(launches[*move].event.bytes);
    const auto ns = static_cast<double>(std::min(launches[last[-1]].event.end, kernel.end) - start_of(*first));
    change[i].gpu = shortened_to(launches[i], launches[i].gpu_ns - ns + bytes / kPinnedGbps);
    ++stalled;
    stalled_ns += ns;
  }
  if (!scene.script.recurs(stalled)) return std::nullopt;
  change.error = kUnmeasured;
  change.reason = fmt::format("Kernels wait {} while pages of unified memory migrate.", scene.time_text(stalled_ns));
  return change;
}

}  // namespace gpuwhy
