// Kineto writes all operators and step marks first. Launches and their GPU work follow, a buffer at a time, and each
// host thread fills buffers of its own. So a file that is cut off can lack GPU work from any part of the run.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "import/core/timeline/tables.hpp"
#include "import/formats/pytorch/assemble.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy::pytorch {
namespace {

bool launches_kernels(std::string_view call) { return contains(call, "Launch") && !contains(call, "HostFunc"); }

// When the host issued work that the file lacks, in order. That shows as a launch without its GPU event, or as an
// operator without a call where the same operator launches a kernel elsewhere.
std::vector<Nanoseconds> find_losses(const Recording& recording, Index host_index) {
  const HostTimeline& host = recording.hosts[host_index];
  std::vector<bool> has_work(host.calls.size());
  for (const Gpu& gpu : recording.gpus) {
    for (const GpuEvent& event : gpu.events) {
      if (gpu.host == host_index && event.launch != kNone) has_work[event.launch] = true;
    }
  }
  std::vector<Nanoseconds> losses;
  std::vector<bool> has_call(host.ranges.size());
  std::set<std::pair<NameId, Index>> working;
  std::set<std::uint32_t> calling_threads;
  for (std::size_t i = 0; i < host.calls.size(); ++i) {
    const HostCall& call = host.calls[i];
    calling_threads.insert(call.thread);
    // Copies say too little: the same operator often runs on the CPU's tensors too.
    if (launches_kernels(recording.names[call.name])) {
      if (!has_work[i]) losses.push_back(call.start);
      if (call.range != kNone) working.emplace(host.ranges[call.range].name, host.ranges[call.range].inputs);
    }
    for (Index at = call.range; at != kNone && !has_call[at]; at = host.ranges[at].parent) has_call[at] = true;
  }
  std::set<std::uint32_t> lost_threads;  // they run the steps, yet none of their calls is left
  for (const HostRange& range : host.ranges) {
    if (range.kind == RangeKind::step && !calling_threads.contains(range.thread)) lost_threads.insert(range.thread);
  }
  for (std::size_t i = 0; i < host.ranges.size(); ++i) {
    const HostRange& range = host.ranges[i];
    if (has_call[i] || range.kind == RangeKind::python) continue;
    if (lost_threads.contains(range.thread) || working.contains({range.name, range.inputs}) ||
        always_launches(recording.names[range.name])) {
      losses.push_back(range.start);
    }
  }
  std::ranges::sort(losses);
  return losses;
}

// The GPU work that was issued between two losses.
struct WholeRun {
  std::size_t events = 0;
  Interval time{kMaxTime, -kMaxTime};
};

void limit_gpu(Gpu& gpu, HostTimeline& host, std::vector<Nanoseconds> losses) {
  const auto launched = [](const GpuEvent& event) { return event.launch != kNone; };
  const auto issued = [&](const GpuEvent& event) {
    return launched(event) ? host.calls[event.launch].start : event.start;
  };
  // Whatever was issued after the file's last launch may have come next in the file.
  const auto last = std::find_if(gpu.events.rbegin(), gpu.events.rend(), launched);
  const Nanoseconds horizon = issued(last != gpu.events.rend() ? *last : gpu.events.back());
  std::erase_if(losses, [&](Nanoseconds time) { return time > horizon; });
  losses.push_back(horizon);

  std::vector<WholeRun> runs(losses.size());
  for (const GpuEvent& event : gpu.events) {
    const auto next_loss = std::lower_bound(losses.begin(), losses.end(), issued(event));
    if (next_loss == losses.end()) continue;
    WholeRun& run = runs[next_loss - losses.begin()];
    run = {run.events + 1, {std::min(run.time.start, event.start), std::max(run.time.end, event.end)}};
  }
  const auto best = std::ranges::max_element(runs, {}, &WholeRun::events);
  const Interval whole{best == runs.begin() ? -kMaxTime : best->time.start,
                       std::max(best->time.end, best->time.start + 1)};
  gpu.traced = {whole};
  gpu.cut_off = true;

  // The host runs ahead, so a mark can end inside the stretch although some of its work is lost.
  const Nanoseconds loss = losses[best - runs.begin()];
  std::erase_if(host.ranges, [&](const HostRange& range) {
    const bool may_mark_step = range.kind == RangeKind::step || range.kind == RangeKind::annotation;
    return may_mark_step && range.end > loss && range.end <= whole.end;
  });
}

}  // namespace

void keep_to_whole_stretch(Recording& recording) {
  std::vector<std::vector<Nanoseconds>> losses;
  for (Index host = 0; host < recording.hosts.size(); ++host) losses.push_back(find_losses(recording, host));
  std::int64_t outside = 0;
  for (Gpu& gpu : recording.gpus) {
    HostTimeline no_host;
    gpu.host == kNone ? limit_gpu(gpu, no_host, {}) : limit_gpu(gpu, recording.hosts[gpu.host], losses[gpu.host]);
    outside += std::ranges::count_if(gpu.events, [&](const GpuEvent& event) {
      return event.start < gpu.traced[0].start || event.start >= gpu.traced[0].end;
    });
  }
  for (HostTimeline& host : recording.hosts) nest(host);
  recording.warnings.add_count(
      WarningId::cut_off,
      "as the trace is cut off, the ledger keeps to the longest stretch whose GPU work is whole, and leaves out {}",
      outside, "GPU event");
}

}  // namespace gpuwhy::pytorch
