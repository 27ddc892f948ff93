#include "import/formats/pytorch/assemble.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "import/core/timeline/transfers.hpp"

namespace gpuwhy::pytorch {
namespace {

constexpr Nanoseconds kHour = 3600 * kSecond;

// Returns how many it dropped.
template <typename Predicate>
std::int64_t drop_events(Track& track, const Predicate& unwanted) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < track.events.size(); ++i) {
    if (unwanted(track.events[i])) continue;
    track.events[kept] = track.events[i];
    track.correlations[kept++] = track.correlations[i];
  }
  const auto dropped = static_cast<std::int64_t>(track.events.size() - kept);
  track.events.resize(kept);
  track.correlations.resize(kept);
  return dropped;
}

// CUPTI leaves a time at 0 when it could not take it. But a trace may also have been shifted to start there.
std::int64_t drop_untimed_events(std::vector<Track>& tracks) {
  std::optional<Nanoseconds> earliest;
  for (const Track& track : tracks) {
    for (const GpuEvent& event : track.events) {
      if (event.start != 0) earliest = std::min(event.start, earliest.value_or(event.start));
    }
  }
  std::int64_t dropped = 0;
  for (Track& track : tracks) {
    dropped += drop_events(
        track, [&](const GpuEvent& event) { return event.start == 0 && (event.end == 0 || earliest > kHour); });
  }
  std::erase_if(tracks, [](const Track& track) { return track.events.empty(); });
  return dropped;
}

// Some versions file a thread's runtime calls under its pthread id and its operators under its system id.
void reunite_threads(Collected& trace) {
  // By the external id of the operator that one of their calls names.
  std::multimap<std::uint32_t, std::uint32_t> strays;
  for (std::uint32_t i = 0; i < trace.threads.size(); ++i) {
    const Thread& thread = trace.threads[i];
    if (!thread.has_ranges && thread.linked_call != kNone) strays.emplace(thread.external_id, i);
  }
  if (strays.empty()) return;
  std::vector<std::uint32_t> home(trace.threads.size());
  std::iota(home.begin(), home.end(), 0);
  for (std::size_t i = 0; i < trace.host.ranges.size(); ++i) {
    const HostRange& range = trace.host.ranges[i];
    for (auto [entry, end] = strays.equal_range(trace.external_ids[i]); entry != end; ++entry) {
      const Thread& stray = trace.threads[entry->second];
      const HostCall& call = trace.host.calls[stray.linked_call];
      const bool inside = range.start <= call.start && call.start <= range.end;
      if (inside && stray.process == trace.threads[range.thread].process) home[entry->second] = range.thread;
    }
  }
  for (HostCall& call : trace.host.calls) call.thread = home[call.thread];
}

// The one that calls into CUDA. The cycles of one profiler share it, and separate runs do not.
std::int64_t main_process(const Collected& trace) {
  return trace.threads[trace.host.calls.empty() ? 0 : trace.host.calls[0].thread].process;
}

// Moves the host's events into the recording, and returns each host's launches.
std::vector<std::vector<Launch>> split_hosts(Collected& trace, const Ownership& owners) {
  std::vector<HostTimeline>& hosts = trace.recording.hosts;
  hosts.resize(owners.hosts);
  std::vector<std::vector<Launch>> launches(owners.hosts);
  if (owners.hosts == 1) {
    hosts[0] = std::move(trace.host);
    launches[0] = std::move(trace.launches);
    return launches;
  }
  for (const HostRange& range : trace.host.ranges) hosts[owners.host_of_thread[range.thread]].ranges.push_back(range);
  for (std::size_t i = 0; i < trace.host.calls.size(); ++i) {
    const Index host = owners.host_of_thread[trace.host.calls[i].thread];
    hosts[host].calls.push_back(trace.host.calls[i]);
    launches[host].push_back(trace.launches[i]);
  }
  return launches;
}

LaunchIndex index_launches(const std::vector<Launch>& launches) {
  LaunchIndex index;
  for (Index i = 0; i < launches.size(); ++i) {
    if (launches[i].correlation != kNoCorrelation) index.add(launches[i].correlation, i);
  }
  index.seal();
  return index;
}

void complete_from_launch(GpuEvent& event, const Launch& launch, bool launches_graph) {
  if (launches_graph) {
    event.in_graph = true;
  } else if (event.kind == EventKind::kernel) {
    if (event.geometry == kNone) event.geometry = launch.geometry;
  } else {
    if (event.bytes == 0) event.bytes = launch.bytes;
    // ROCm makes small transfers with a kernel, and then calls them device-to-device.
    if (event.kind == EventKind::copy_on_device) event.kind = launch.copy_kind.value_or(event.kind);
  }
}

// Returns how many events start before their launch does.
std::int64_t link_launches(Collected& trace, const Ownership& owners) {
  const std::vector<std::vector<Launch>> launches = split_hosts(trace, owners);
  const std::vector<bool> graph_launches = find_graph_launches(trace.recording.names);
  MisfiledTransfers misfiled(trace.recording.names);
  std::int64_t early = 0;
  for (Index host = 0; host < owners.hosts; ++host) {
    const std::vector<HostCall>& calls = trace.recording.hosts[host].calls;
    const LaunchIndex index = index_launches(launches[host]);
    for (std::size_t t = 0; t < trace.tracks.size(); ++t) {
      if (owners.host_of_track[t] != host) continue;
      Track& track = trace.tracks[t];
      for (std::size_t i = 0; i < track.events.size(); ++i) {
        GpuEvent& event = track.events[i];
        event.launch = index.find(track.correlations[i], event.start, calls);
        if (event.launch == kNone) continue;
        misfiled.refile(event, &calls[event.launch], launches[host][event.launch].copy_kind);
        complete_from_launch(event, launches[host][event.launch], graph_launches[calls[event.launch].name]);
        early += event.start < calls[event.launch].start ? 1 : 0;
      }
    }
  }
  for (Track& track : trace.tracks) {
    for (GpuEvent& event : track.events) {
      if (event.launch == kNone) misfiled.refile(event, nullptr);
    }
  }
  return early;
}

Vendor vendor_of(const Recording& recording, const Header& header) {
  if (header.rocm) return Vendor::amd;
  for (const auto& [id, device] : header.devices) {
    if (device.warp_size == 64 || contains(device.name, "AMD")) return Vendor::amd;
  }
  for (const HostTimeline& host : recording.hosts) {
    if (host.calls.empty()) continue;
    const std::string_view call = recording.names[host.calls.front().name];
    if (call.starts_with("hip")) return Vendor::amd;
    if (call.starts_with("cu")) return Vendor::nvidia;
  }
  return header.devices.empty() ? Vendor::unknown : Vendor::nvidia;
}

// ROCm numbers GPUs after the CPUs in events, but from 0 in the header, so there an id picks no device.
DeviceInfo device_of(const Track& track, const Header& header, Vendor vendor) {
  const auto alike = [&](const auto& entry) {
    const DeviceInfo& first = header.devices.begin()->second;
    return entry.second.name == first.name && entry.second.sms == first.sms;
  };
  DeviceInfo device;
  if (const auto listed = header.devices.find(track.device); listed != header.devices.end() && vendor != Vendor::amd) {
    device = listed->second;
  } else if (!header.devices.empty() && std::ranges::all_of(header.devices, alike)) {
    device = header.devices.begin()->second;
  }
  device.vendor = vendor;
  device.index.reset();
  if (track.device >= 0 && track.device < kPidsPerRank) device.index = static_cast<int>(track.device);
  return device;
}

std::optional<AllocatorUse> allocator_of(const Collected& trace, const Track& track, Vendor vendor) {
  if (trace.tracks.size() == 1 && trace.memory.size() == 1) return trace.memory.begin()->second;
  if (vendor == Vendor::amd || trace.recording.hosts.size() != 1) return std::nullopt;
  for (const auto& [owner, use] : trace.memory) {
    if (owner.second == track.device) return use;
  }
  return std::nullopt;
}

void add_gpus(Collected& trace, const Ownership& owners, const Header& header) {
  Recording& recording = trace.recording;
  const Vendor vendor = vendor_of(recording, header);
  for (std::size_t t = 0; t < trace.tracks.size(); ++t) {
    Gpu& gpu = recording.gpus.emplace_back();
    gpu.device = device_of(trace.tracks[t], header, vendor);
    if (vendor == Vendor::amd && trace.tracks.size() == 1) gpu.device.index.reset();
    gpu.rank = owners.rank_of_track[t] || owners.hosts > 1 ? owners.rank_of_track[t] : header.rank;
    gpu.host = owners.host_of_track[t];
    gpu.events = std::move(trace.tracks[t].events);
    gpu.allocator = allocator_of(trace, trace.tracks[t], vendor);
  }
  std::ranges::stable_sort(recording.gpus, {}, [](const Gpu& gpu) { return std::tie(gpu.rank, gpu.device.index); });
  if (vendor == Vendor::amd) normalize_rocm_grids(recording);
}

}  // namespace

Recording assemble(Collected trace, const Header& header) {
  Recording& recording = trace.recording;
  recording.framework = Framework::pytorch;
  recording.world_size = header.world_size;
  recording.warnings.add_count(WarningId::skipped_rows, "skipped {} with no valid start or duration", trace.malformed,
                               "event");
  recording.warnings.add_count(WarningId::skipped_rows, "skipped {} with a timestamp of 0",
                               drop_untimed_events(trace.tracks), "GPU event");
  recording.warnings.add_count(WarningId::missing_data, "could not read the shapes of {}", trace.unreadable_inputs,
                               "operator");
  if (trace.tracks.empty()) {
    nest(recording.hosts.emplace_back(std::move(trace.host)));
    return std::move(recording);
  }

  reunite_threads(trace);
  if (!trace.threads.empty()) recording.job = "process " + std::to_string(main_process(trace));
  const Ownership owners = find_owners(trace);
  recording.warnings.add_count(WarningId::ambiguous_gpus,
                               "several processes claim the launch of {}; give each rank's trace as a file of its own",
                               owners.contested_events, "GPU event");
  recording.warnings.add_count(WarningId::unreliable_times,
                               "{} started before being launched: the host's and the GPU's clocks disagree",
                               link_launches(trace, owners), "GPU event");
  for (HostTimeline& host : recording.hosts) nest(host);
  add_gpus(trace, owners, header);
  if (trace.cut_off && !trace.past_gpu_work) keep_to_whole_stretch(recording);
  return std::move(recording);
}

}  // namespace gpuwhy::pytorch
