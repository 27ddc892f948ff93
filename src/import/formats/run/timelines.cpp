#include "import/formats/run/timelines.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/text.hpp"

namespace gpuwhy::run_import {
namespace {

using record::Call;
using record::KernelOrCopy;
using record::Mark;

Nanoseconds end_of(const auto& item) { return item.start.ns + static_cast<Nanoseconds>(item.duration); }

std::vector<Interval> merged(std::vector<Interval> intervals) {
  std::sort(intervals.begin(), intervals.end(), [](Interval a, Interval b) { return a.start < b.start; });
  std::vector<Interval> apart;
  for (const Interval interval : intervals) {
    if (apart.empty() || interval.start > apart.back().end) apart.push_back(interval);
    apart.back().end = std::max(apart.back().end, interval.end);
  }
  return apart;
}

// The host runs ahead, so a window can close on launches that have yet to run. If it did, this is the last launch that
// ran: a range that ends later lacks some of its work.
std::optional<Nanoseconds> cut_in_queue(const TracedWindow& window, const StringPool& names) {
  std::unordered_set<std::uint32_t> ran;
  for (const KernelOrCopy& work : window.work) ran.insert(work.correlation);
  std::optional<Nanoseconds> last_run, last_queued;
  for (const Call& call : window.calls) {
    if (ran.contains(call.correlation)) {
      last_run = std::max(last_run.value_or(0), call.start.ns);
    } else if (contains(names[call.name], "Launch")) {
      last_queued = std::max(last_queued.value_or(0), call.start.ns);
    }
  }
  return last_queued > last_run ? last_run : std::nullopt;
}

// Gives ids that are unique within a process new ones that are unique across processes.
class Renumbering {
 public:
  std::uint32_t operator()(std::size_t process, std::uint32_t id) {
    return ids_.try_emplace({process, id}, ids_.size()).first->second;
  }

 private:
  std::map<std::pair<std::size_t, std::uint32_t>, std::uint32_t> ids_;
};

class Builder {
 public:
  Builder(Contents& contents, Nanoseconds from) : contents_(contents), recording_(contents.recording), from_(from) {}

  void build() {
    // GPUs that the same processes use share a host timeline.
    std::map<std::set<std::size_t>, Index> hosts;
    for (const auto& [gpu, events] : events_by_process()) {
      std::set<std::size_t> users;
      for (const auto& [process, count] : events) users.insert(process);
      const auto busiest =
          std::max_element(events.begin(), events.end(), [](auto a, auto b) { return a.second < b.second; });
      recording_.gpus[gpu].rank = contents_.processes[busiest->first].placement.rank;
      recording_.gpus[gpu].host = hosts.try_emplace(users, hosts.size()).first->second;
    }
    recording_.hosts.resize(hosts.size());
    for (const auto& [users, host] : hosts) {
      for (const TracedWindow& window : contents_.windows) {
        if (users.contains(window.process)) add_window(window, host);
      }
      nest(recording_.hosts[host]);
    }
    for (Gpu& gpu : recording_.gpus) gpu.traced = merged(std::move(gpu.traced));
    if (counted_steps_ > 0) recording_.tokens_per_step = tokens_ / counted_steps_;
  }

 private:
  using Launches = std::unordered_map<std::uint32_t, Index>;  // by correlation id, which each window may start anew

  std::map<std::uint32_t, std::map<std::size_t, std::size_t>> events_by_process() const {
    std::map<std::uint32_t, std::map<std::size_t, std::size_t>> by_gpu;
    for (const TracedWindow& window : contents_.windows) {
      for (const KernelOrCopy& work : window.work) {
        if (work.start.ns >= from_) ++by_gpu[work.gpu][window.process];
      }
    }
    return by_gpu;
  }

  void add_window(const TracedWindow& window, Index host) {
    if (window.closed && *window.closed < from_) return;
    const Launches launches = add_calls(window, recording_.hosts[host]);
    add_ranges(window, recording_.hosts[host]);
    // A window counts from its first event, since work that was queued before it opened runs unseen.
    std::map<std::uint32_t, Interval> extents;
    for (const KernelOrCopy& work : window.work) {
      Gpu& gpu = recording_.gpus[work.gpu];
      if (gpu.host != host || work.start.ns < from_) continue;
      const GpuEvent& event = gpu.events.emplace_back(event_of(work, window.process, launches));
      Interval& extent = extents.try_emplace(work.gpu, Interval{event.start, event.end}).first->second;
      extent = {std::min(extent.start, event.start), std::max(extent.end, event.end)};
    }
    for (const auto& [gpu, extent] : extents) recording_.gpus[gpu].traced.push_back(extent);
  }

  GpuEvent event_of(const KernelOrCopy& work, std::size_t process, const Launches& launches) {
    GpuEvent event{work.start.ns, end_of(work), work.bytes, work.name};
    event.kind = work.kind;
    event.stream = streams_(process, work.stream);
    event.pageable = work.pageable;
    event.in_graph = work.in_graph;
    if (const auto launch = launches.find(work.correlation); launch != launches.end()) event.launch = launch->second;
    if (event.kind == EventKind::kernel) {
      const Geometry geometry{work.grid, work.block, work.registers, work.shared_bytes};
      const auto [entry, fresh] = geometries_.try_emplace(geometry, recording_.geometries.size());
      if (fresh) recording_.geometries.push_back(geometry);
      event.geometry = entry->second;
    }
    return event;
  }

  // A runtime call and the driver call inside it share a correlation id; the outer one is kept.
  Launches add_calls(const TracedWindow& window, HostTimeline& host) {
    Launches launches;
    for (const Call& call : window.calls) {
      const HostCall added{call.start.ns, end_of(call), call.name, kNone, threads_(window.process, call.thread)};
      const auto [entry, fresh] = launches.try_emplace(call.correlation, host.calls.size());
      if (fresh) {
        host.calls.push_back(added);
      } else if (added.start < host.calls[entry->second].start) {
        host.calls[entry->second] = added;
      }
    }
    return launches;
  }

  // A range that crosses an edge of the window lacks an end or some of its work, and is left out.
  void add_ranges(const TracedWindow& window, HostTimeline& host) {
    if (window.marks.empty()) return;
    const std::optional<Nanoseconds> cut = cut_in_queue(window, recording_.names);
    std::unordered_map<std::uint64_t, std::vector<Mark>> open;
    for (const Mark& mark : window.marks) {
      std::vector<Mark>& stack = open[mark.key];
      if (mark.begins) {
        stack.push_back(mark);
      } else if (!stack.empty()) {
        const Mark begin = stack.back();
        stack.pop_back();
        if (begin.time.ns >= from_ && mark.time.ns >= begin.time.ns && (!cut || mark.time.ns < *cut)) {
          host.ranges.push_back(range_of(begin, mark.time.ns, window.process));
        }
      }
    }
  }

  HostRange range_of(const Mark& begin, Nanoseconds end, std::size_t process) {
    HostRange range{.start = begin.time.ns,
                    .end = end,
                    .name = begin.name,
                    .thread = threads_(process, begin.thread),
                    .kind = RangeKind::annotation};
    const std::string_view name = recording_.names[begin.name];
    if (!record::names_step(name)) return range;
    range.kind = RangeKind::step;
    range.name = recording_.names.intern(record::kStepRange);
    constexpr std::string_view kTokens = " tokens=";
    const std::string_view rest = name.substr(record::kStepRange.size());
    const std::optional<double> tokens =
        rest.starts_with(kTokens) ? parse_number(rest.substr(kTokens.size())) : std::nullopt;
    if (tokens && *tokens > 0) {
      tokens_ += *tokens;
      ++counted_steps_;
    }
    return range;
  }

  Contents& contents_;
  Recording& recording_;
  Nanoseconds from_;
  std::map<Geometry, Index> geometries_;
  Renumbering streams_, threads_;
  double tokens_ = 0, counted_steps_ = 0;
};

}  // namespace

void build_timelines(Contents& contents, Nanoseconds from) { Builder(contents, from).build(); }

}  // namespace gpuwhy::run_import
