// Data that crosses the bus.
#include <map>

#include "analysis/plan/proposer.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kShortestBulkNs = 20'000;
constexpr double kBusGbps = 25;  // PCIe 4.0 x16, from pinned memory
constexpr double kFewestRepeats = 3;

bool is_bulk(const Launch& launch) {
  const GpuEvent& event = launch.event;
  return launch.work->lane == Lane::transfer && !event.migration &&
         static_cast<double>(event.end - event.start) >= kShortestBulkNs;
}

// Copies that load the program's data once are no part of its steps.
bool recurs(const Scene& scene, double count) {
  return scene.script.window.steps.empty() ? count >= kFewestRepeats : 2 * count > scene.script.steps();
}

}  // namespace

// Recordings do not identify buffers, so a round trip is a download and an upload of the same size.
std::optional<Candidate> propose::keep_data_on_gpu(const Scene& scene) {
  const std::vector<Launch>& launches = scene.launches();
  std::map<std::pair<std::uint64_t, EventKind>, double> counts;
  for (const Launch& launch : launches) {
    if (is_bulk(launch) && launch.event.bytes > 0) ++counts[{launch.event.bytes, launch.event.kind}];
  }
  const auto returns = [&](const Launch& launch) {
    const std::uint64_t bytes = launch.event.bytes;
    return is_bulk(launch) && recurs(scene, std::min(counts[{bytes, EventKind::copy_to_host}],
                                                     counts[{bytes, EventKind::copy_to_device}]));
  };
  Candidate change(scene, {ActionId::keep_data_on_gpu}, {Cause::exposed_copies, Cause::input_stall, Cause::host_sync});
  double ns = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!returns(launches[i])) continue;
    ns += launches[i].gpu_ns;
    change[i].remove();
    change[i].host = {};
    Edit& next = change[(i + 1) % launches.size()];
    next.host[Chore::staging] = next.host[Chore::allocating] = 0;
    if (launches[i].event.kind == EventKind::copy_to_host) next.host[Chore::own_work] = 0;
  }
  if (ns <= 0) return std::nullopt;
  change.reason =
      fmt::format("Data of one size goes to the host and comes back, and those copies take {}.", scene.time_text(ns));
  change.error = kLooselyModelled;
  change.caveat = "This holds if what comes back is what left, or is made from it.";
  return change;
}

std::optional<Candidate> propose::hide_copies(const Scene& scene) {
  const std::vector<Launch>& launches = scene.launches();
  if (!recurs(scene, scene.count(is_bulk)) || propose::keep_data_on_gpu(scene)) return std::nullopt;
  auto change = from_rule(scene, Cause::exposed_copies, rules::exposed_copies);
  if (!change) return change;
  change->edits.of.assign(launches.size(), {});
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!is_bulk(launches[i])) continue;
    const GpuEvent& copy = launches[i].event;
    const auto ns = static_cast<double>(copy.end - copy.start);
    change->edits.least_ns +=
        copy.pageable && copy.bytes > 0 ? std::min(ns, static_cast<double>(copy.bytes) / kBusGbps) : ns;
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
    change[i].gpu = shortened_to(launches[i], launches[i].gpu_ns - ns + bytes / kBusGbps);
    ++stalled;
    stalled_ns += ns;
  }
  if (!recurs(scene, stalled)) return std::nullopt;
  change.error = kUnmeasured;
  change.reason = fmt::format("Kernels wait {} while pages of unified memory migrate.", scene.time_text(stalled_ns));
  return change;
}

}  // namespace gpuwhy
