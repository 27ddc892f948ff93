#include "import/core/timeline/builder.hpp"

#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "base/format.hpp"
#include "import/core/timeline/transfers.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

constexpr ProfilerId kNoCorrelation = std::numeric_limits<ProfilerId>::min();

// Each argument is a tensor's sizes, or a list of those. Nothing if the text is malformed.
std::optional<OperatorInputs> parse_sizes(std::string_view text) try {
  simdjson::dom::parser parser;
  OperatorInputs inputs;
  for (const simdjson::dom::element argument : parser.parse(text.data(), text.size()).get_array()) {
    Argument& input = inputs.emplace_back();
    for (const simdjson::dom::element item : argument.get_array()) {
      if (item.is_array()) {
        std::vector<std::int64_t>& member = input.list_dims.emplace_back();
        for (const simdjson::dom::element size : item.get_array()) member.push_back(size.get_int64());
      } else {
        input.dims.push_back(item.get_int64());
      }
    }
  }
  return inputs;
} catch (const simdjson::simdjson_error&) {
  return std::nullopt;
}

}  // namespace

Index TimelineBuilder::geometry(const Geometry& geometry) {
  return geometry.blocks() > 0 && geometry.threads() > 0 ? geometries_.intern(geometry) : kNone;
}

GpuEvent TimelineBuilder::transfer(EventKind kind, std::optional<std::int64_t> bytes, bool pageable) {
  return {.bytes = static_cast<std::uint64_t>(bytes > 0 ? *bytes : 0),
          .name = name(transfer_name(kind, pageable)),
          .kind = kind,
          .pageable = pageable};
}

// Profilers leave a time at 0 when they could not take it.
std::optional<Interval> RowTimes::interval() const {
  const bool possible =
      start > -kMaxTime && end < kMaxTime && start <= end && end != 0 && *end - *start <= kMaxDuration;
  return possible ? std::optional(Interval{*start, *end}) : std::nullopt;
}

std::optional<Interval> TimelineBuilder::checked(RowTimes times) {
  const std::optional<Interval> time = times.interval();
  untimed_ += time ? 0 : 1;
  return time;
}

bool TimelineBuilder::add_work(const WorkOrigin& origin, RowTimes times, GpuEvent event) {
  const std::optional<Interval> time = checked(times);
  if (!time) return false;
  event.start = time->start;
  event.end = time->end;
  Track& track = tracks_[origin.device][origin.process];
  track.events.push_back(event);
  track.correlations.push_back(origin.correlation.value_or(kNoCorrelation));
  return true;
}

bool TimelineBuilder::add_call(HostThread thread, std::optional<ProfilerId> correlation, RowTimes times, NameId name) {
  const std::optional<Interval> time = checked(times);
  if (!time) return false;
  Process& process = processes_[thread.process];
  if (correlation > 0) process.launches.add(*correlation, static_cast<Index>(process.timeline.calls.size()));
  process.timeline.calls.push_back({.start = time->start, .end = time->end, .name = name, .thread = thread_of(thread)});
  return true;
}

void TimelineBuilder::add_sample(HostThread thread, Nanoseconds time, Index site) {
  processes_[thread.process].timeline.samples.push_back({time, thread_of(thread), site});
}

void TimelineBuilder::add_range(HostThread thread, RowTimes times, HostRange range) {
  const std::optional<Interval> time = checked(times);
  if (!time) return;
  range.start = time->start;
  range.end = time->end;
  range.thread = thread_of(thread);
  processes_[thread.process].timeline.ranges.push_back(range);
}

void TimelineBuilder::add_marker(HostThread thread, RowTimes times, std::string_view text) {
  const pytorch::NvtxLabel label = pytorch::parse_nvtx_label(text);
  add_range(thread, times,
            {.name = name(label.name),
             .inputs = inputs_of(label.sizes),
             .kind = label.kind,
             .sequence = to_sequence(label.sequence)});
}

void TimelineBuilder::take_host_side(TimelineBuilder& other) {
  std::vector<NameId> names(other.recording_.names.size());
  for (NameId id = 0; id < names.size(); ++id) names[id] = name(other.recording_.names[id]);
  processes_ = std::move(other.processes_);
  for (auto& [id, process] : processes_) {
    for (HostCall& call : process.timeline.calls) call.name = names[call.name];
    for (HostRange& range : process.timeline.ranges) range.name = names[range.name];
  }
  recording_.inputs = std::move(other.recording_.inputs);
  untimed_ += other.untimed_;
}

std::int64_t TimelineBuilder::drop_duplicates_of(Track& track) {
  const auto key = [&](std::size_t i) {
    const GpuEvent& event = track.events[i];
    return std::tie(event.start, event.end, event.stream, event.name, event.geometry, event.bytes,
                    track.correlations[i]);
  };
  const auto before = [&](std::size_t a, std::size_t b) { return key(a) < key(b); };
  std::vector<Index> order(track.events.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(order, before)) std::ranges::stable_sort(order, before);
  std::vector<bool> duplicate(order.size());
  for (std::size_t i = 1; i < order.size(); ++i) duplicate[order[i]] = key(order[i]) == key(order[i - 1]);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (duplicate[i]) continue;
    track.events[kept] = track.events[i];
    track.correlations[kept++] = track.correlations[i];
  }
  track.events.resize(kept);
  track.correlations.resize(kept);
  return static_cast<std::int64_t>(order.size() - kept);
}

void TimelineBuilder::drop_duplicates() {
  std::int64_t dropped = 0;
  for (auto& [device, tracks] : tracks_) {
    for (auto& [process, track] : tracks) dropped += drop_duplicates_of(track);
  }
  recording_.warnings.add_count(WarningId::skipped_rows, "skipped {}", dropped, "duplicate GPU event");
}

std::uint32_t TimelineBuilder::thread_of(HostThread thread) {
  return threads_.try_emplace({thread.process, thread.thread}, threads_.size()).first->second;
}

Index TimelineBuilder::inputs_of(std::string_view sizes) {
  if (sizes.empty()) return kNone;
  if (const auto known = inputs_.find(sizes); known != inputs_.end()) return known->second;
  Index index = kNone;
  if (std::optional<OperatorInputs> inputs = parse_sizes(sizes)) {
    index = static_cast<Index>(recording_.inputs.size());
    recording_.inputs.push_back(std::move(*inputs));
  }
  return inputs_.emplace(sizes, index).first->second;
}

Index TimelineBuilder::host_of(Process& process) {
  if (process.host == kNone && !(process.timeline.calls.empty() && process.timeline.ranges.empty())) {
    process.launches.seal();
    nest(process.timeline);
    std::ranges::sort(process.timeline.samples, {}, [](const HostSample& at) { return std::pair(at.thread, at.time); });
    process.host = static_cast<Index>(recording_.hosts.size());
    recording_.hosts.push_back(std::move(process.timeline));
  }
  return process.host;
}

void TimelineBuilder::add_owner(Gpu& gpu, Track& track, Process& process) {
  gpu.events = std::move(track.events);
  gpu.host = host_of(process);
  if (gpu.host == kNone) return;
  const std::vector<HostCall>& calls = recording_.hosts[gpu.host].calls;
  const std::vector<bool> graph_launches = find_graph_launches(recording_.names);
  for (std::size_t i = 0; i < gpu.events.size(); ++i) {
    GpuEvent& event = gpu.events[i];
    event.launch = process.launches.find(track.correlations[i], event.start, calls);
    if (event.launch != kNone && graph_launches[calls[event.launch].name]) event.in_graph = true;
  }
}

// A GPU has one host timeline, so the work of other processes comes without its launches.
void TimelineBuilder::add_guests(Gpu& gpu, const Tracks& guests) {
  if (guests.empty()) return;
  const std::size_t own = gpu.events.size();
  std::uint32_t first_stream = 0;
  for (const auto& [process, track] : guests) {
    first_stream += kStreamsPerProcess;
    for (const GpuEvent& event : track.events) gpu.events.emplace_back(event).stream += first_stream;
  }
  recording_.warnings.add(
      WarningId::shared_gpu,
      "{} processes used GPU {}: all their work is counted, but {} of the less busy ones are not tied to a launch",
      guests.size() + 1, gpu.device.index.value_or(0), format_count(gpu.events.size() - own, "event"));
}

Recording TimelineBuilder::finish(const std::function<DeviceInfo(ProfilerId device)>& describe) {
  recording_.warnings.add_count(WarningId::skipped_rows, "skipped {} with no valid start or end", untimed_, "event");
  MisfiledTransfers misfiled(recording_.names);
  for (auto& [device, tracks] : tracks_) {
    Gpu& gpu = recording_.gpus.emplace_back();
    gpu.device = describe(device);
    const auto owner = std::ranges::max_element(
        tracks, [](const auto& a, const auto& b) { return a.second.events.size() < b.second.events.size(); });
    add_owner(gpu, owner->second, processes_[owner->first]);
    tracks.erase(owner);
    add_guests(gpu, tracks);
    tracks.clear();
    for (GpuEvent& event : gpu.events) {
      misfiled.refile(event, event.launch == kNone ? nullptr : &recording_.hosts[gpu.host].calls[event.launch]);
    }
  }
  std::ranges::stable_sort(recording_.gpus, [](const Gpu& a, const Gpu& b) { return a.device.index < b.device.index; });
  return std::move(recording_);
}

}  // namespace gpuwhy
