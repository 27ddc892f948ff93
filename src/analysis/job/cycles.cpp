#include "analysis/job/cycles.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

Interval extent_in_time(const Recording& cycle) {
  const Gpu& gpu = cycle.gpus[0];
  Interval time{gpu.events[0].start, gpu.events[0].end};
  const auto widen = [&](const auto& spans) {
    for (const auto& span : spans) time = {std::min(time.start, span.start), std::max(time.end, span.end)};
  };
  widen(gpu.events);
  widen(cycle.hosts[0].ranges);
  return {time.start, time.end + 1};
}

// The cycles of one rank come from one process. Without a rank, only the name that TensorBoard's handler gives its
// files, WORKER.TIME.pt.trace.json, shows that they were not recorded to be compared.
auto worker_of(const Recording& recording) {
  using Worker =
      std::tuple<std::string_view, std::optional<int>, std::optional<int>, std::string_view, std::string_view>;
  const bool plain = recording.kind == SourceKind::profiler_trace && !recording.job.empty() &&
                     recording.gpus.size() == 1 && recording.hosts.size() == 1;
  if (!plain || recording.gpus[0].events.empty() || !recording.gpus[0].labels.empty()) return std::optional<Worker>();
  const Gpu& gpu = recording.gpus[0];
  std::string_view name;
  if (!gpu.rank) {
    const std::size_t suffix = recording.path.find(".pt.trace.json");
    if (suffix == kNowhere) return std::optional<Worker>();
    name = std::string_view(recording.path).substr(0, suffix);
    name = name.substr(0, name.find_last_not_of("0123456789") + 1);
    if (!name.ends_with('.')) return std::optional<Worker>();
  }
  return std::optional(Worker(recording.job, gpu.rank, gpu.device.index, gpu.device.name, name));
}

// One process may also record two different things in turn.
bool runs_kernels_of(const Recording& a, const Recording& b) {
  std::set<NameId> ids;
  for (const GpuEvent& event : b.gpus[0].events) ids.insert(event.name);
  std::set<std::string_view> names;
  for (const NameId id : ids) names.insert(b.names[id]);
  const std::vector<GpuEvent>& events = a.gpus[0].events;
  const auto shared = std::ranges::count_if(events, [&](const GpuEvent& e) { return names.contains(a.names[e.name]); });
  return 5 * shared >= 4 * std::ssize(events);
}

// Adds cycles to one recording, in which each distinct entry of a table stays one.
class CycleJoiner {
 public:
  CycleJoiner(Recording& whole, const Recording& first) : whole_(whole) {
    whole.path = first.path;
    whole.format = first.format;
    whole.framework = first.framework;
    whole.world_size = first.world_size;
    whole.tokens_per_step = first.tokens_per_step;
    whole.hosts.emplace_back();
    whole.gpus.push_back({.device = first.gpus[0].device, .rank = first.gpus[0].rank, .host = 0});
  }

  void add(const Recording& cycle, Interval time) {
    names_.clear();
    for (NameId id = 0; id < cycle.names.size(); ++id) names_.push_back(whole_.names.intern(cycle.names[id]));
    const auto first_call = static_cast<Index>(whole_.hosts[0].calls.size());
    const std::vector<Index> geometries = add_geometries(cycle);
    add_host(cycle, geometries);
    add_events(cycle, geometries, first_call);
    Gpu& gpu = whole_.gpus[0];
    const Gpu& part = cycle.gpus[0];
    if (part.traced.empty()) gpu.traced.push_back(time);
    for (const Interval each : part.traced)
      gpu.traced.push_back({std::max(each.start, time.start), std::min(each.end, time.end)});
    gpu.cut_off = gpu.cut_off || part.cut_off;
    if (!part.allocator) return;
    const AllocatorUse before = gpu.allocator.value_or(AllocatorUse{});
    gpu.allocator = {std::max(before.peak_reserved_bytes, part.allocator->peak_reserved_bytes),
                     std::max(before.peak_allocated_bytes, part.allocator->peak_allocated_bytes),
                     before.failures + part.allocator->failures};
  }

 private:
  template <typename Key, typename Value>
  static Index place(std::map<Key, Index>& known, const Key& key, std::vector<Value>& table, const Value& value) {
    const auto [entry, fresh] = known.try_emplace(key, static_cast<Index>(table.size()));
    if (fresh) table.push_back(value);
    return entry->second;
  }
  static Index moved(const std::vector<Index>& places, Index old) { return old == kNone ? kNone : places[old]; }

  std::vector<Index> add_sites(const Recording& cycle) {
    std::vector<Index> frames, sites;
    for (const Frame& old : cycle.frames) {
      const Frame frame{moved(frames, old.caller), names_[old.file], names_[old.function],
                        names_[old.module],        old.line,         old.author};
      frames.push_back(place(frames_, frame, whole_.frames, frame));
    }
    for (CallSite site : cycle.sites) {
      site.frame = moved(frames, site.frame);
      sites.push_back(place(sites_, std::pair<Site, Index>(site, site.frame), whole_.sites, site));
    }
    return sites;
  }

  std::vector<Index> add_inputs(const Recording& cycle) {
    std::vector<Index> places;
    for (Index i = 0; i < cycle.inputs.size(); ++i) {
      InputsKey key;
      for (const Argument& a : cycle.inputs[i])
        key.first.emplace_back(a.type, a.dims, a.strides, a.list_dims, a.list_type, a.value);
      const auto work = cycle.stated.find(i);
      if (work != cycle.stated.end()) key.second = {work->second.flops, work->second.bytes};
      places.push_back(place(inputs_, key, whole_.inputs, cycle.inputs[i]));
      if (work != cycle.stated.end()) whole_.stated.emplace(places.back(), work->second);
    }
    return places;
  }

  std::vector<Index> add_geometries(const Recording& cycle) {
    std::vector<Index> geometries;
    geometries.reserve(cycle.geometries.size());
    for (const Geometry& each : cycle.geometries)
      geometries.push_back(place(geometries_, each, whole_.geometries, each));
    return geometries;
  }

  void add_host(const Recording& cycle, const std::vector<Index>& geometries) {
    const std::vector<Index> sites = add_sites(cycle), inputs = add_inputs(cycle);
    HostTimeline& host = whole_.hosts[0];
    for (HostCall call : cycle.hosts[0].calls) {
      call.name = names_[call.name];
      call.kernel = names_[call.kernel];
      call.geometry = moved(geometries, call.geometry);
      host.calls.push_back(call);
    }
    for (HostRange range : cycle.hosts[0].ranges) {
      range.name = names_[range.name];
      range.inputs = moved(inputs, range.inputs);
      range.site = moved(sites, range.site);
      host.ranges.push_back(range);
    }
  }

  void add_events(const Recording& cycle, const std::vector<Index>& geometries, Index first_call) {
    std::vector<Index> collectives;
    for (Collective each : cycle.collectives) {
      for (NameId* name : {&each.name, &each.group, &each.purpose, &each.ranks}) *name = names_[*name];
      collectives.push_back(place(collectives_, each, whole_.collectives, each));
    }
    for (GpuEvent event : cycle.gpus[0].events) {
      event.name = names_[event.name];
      event.geometry = moved(geometries, event.geometry);
      event.collective = moved(collectives, event.collective);
      if (event.launch != kNone) event.launch += first_call;
      whole_.gpus[0].events.push_back(event);
    }
  }

  using Sizes = std::vector<std::int64_t>;
  using InputsKey =
      std::pair<std::vector<std::tuple<std::string, Sizes, Sizes, std::vector<Sizes>, std::string, std::string>>,
                std::pair<std::optional<double>, std::optional<double>>>;

  Recording& whole_;
  std::vector<NameId> names_;  // of the cycle being added, in the whole
  std::map<Geometry, Index> geometries_;
  std::map<Collective, Index> collectives_;
  std::map<Frame, Index> frames_;
  std::map<std::pair<Site, Index>, Index> sites_;
  std::map<InputsKey, Index> inputs_;
};

// False, with nothing made, unless they follow one another and are alike.
bool join_worker(std::span<const Recording> recordings, const std::vector<std::size_t>& inputs,
                 std::deque<Recording>& made) {
  std::vector<std::pair<Interval, const Recording*>> cycles;
  cycles.reserve(inputs.size());
  for (const std::size_t input : inputs) cycles.emplace_back(extent_in_time(recordings[input]), &recordings[input]);
  std::ranges::sort(cycles, {}, [](const auto& cycle) { return cycle.first.start; });
  for (std::size_t i = 1; i < cycles.size(); ++i) {
    const auto& [before, a] = cycles[i - 1];
    const auto& [time, b] = cycles[i];
    const bool alike = a->gpus[0].cut_off || b->gpus[0].cut_off || (runs_kernels_of(*a, *b) && runs_kernels_of(*b, *a));
    if (time.start < before.end || !alike) return false;
  }
  Recording& whole = made.emplace_back();
  CycleJoiner joiner(whole, recordings[inputs[0]]);
  for (const auto& [time, cycle] : cycles) joiner.add(*cycle, time);
  nest(whole.hosts[0]);
  return true;
}

}  // namespace

JoinedCycles join_cycles(std::span<const Recording> recordings) {
  std::map<decltype(worker_of(recordings[0])), std::vector<std::size_t>> workers;
  JoinedCycles joined;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    joined.sources.push_back({&recordings[i], i});
    if (const auto worker = worker_of(recordings[i])) workers[worker].push_back(i);
  }
  for (const auto& [worker, inputs] : workers) {
    if (inputs.size() < 2 || !join_worker(recordings, inputs, joined.made)) continue;
    for (const std::size_t input : inputs) joined.sources[input].recording = nullptr;
    joined.sources[inputs[0]].recording = &joined.made.back();
  }
  std::erase_if(joined.sources, [](const JoinedCycles::Source& source) { return source.recording == nullptr; });
  return joined;
}

}  // namespace gpuwhy
