#include "present/writers/perfetto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/json_writer.hpp"
#include "present/place.hpp"

namespace gpuwhy {
namespace {

// The format has processes and threads. A GPU is a process, and these are its threads.
enum TrackId : std::int64_t { kSteps = 1, kIdle, kSampled, kFirstThread = 100, kFirstStream = 100'000 };

class TrackWriter {
 public:
  TrackWriter(JsonWriter& json, std::size_t gpu, Nanoseconds origin)
      : json_(json), process_(gpu + 1), origin_(origin) {}

  void name_process(std::string_view name) { describe("process_name", 0, name); }

  template <typename Arguments>
  void slice(std::int64_t track, std::string_view track_name, std::string_view name, Interval time, Arguments&& write) {
    if (named_.insert(track).second) describe("thread_name", track, track_name);
    event("X", name, track, time.start, [&] {
      json_.field("dur", microseconds(time.length()));
      json_.object("args", write);
    });
  }

  void count(std::string_view name, Nanoseconds time, std::optional<double> value, double scale = 1) {
    if (!value) return;
    event("C", name, 0, time,
          [&] { json_.object("args", [&] { json_.field("value", std::round(*value * scale * 10) / 10); }); });
  }

 private:
  static double microseconds(Nanoseconds ns) { return static_cast<double>(ns) / kMicrosecond; }

  template <typename Rest>
  void event(std::string_view phase, std::string_view name, std::int64_t track, Nanoseconds time, Rest&& rest) {
    json_.object([&] {
      json_.field("ph", phase);
      json_.field("name", name);
      json_.field("pid", process_);
      json_.field("tid", track);
      json_.field("ts", microseconds(time - origin_));
      rest();
    });
  }
  void describe(std::string_view what, std::int64_t track, std::string_view name) {
    event("M", what, track, origin_, [&] { json_.object("args", [&] { json_.field("name", name); }); });
  }

  JsonWriter& json_;
  std::size_t process_;
  Nanoseconds origin_;
  std::set<std::int64_t> named_;
};

void write_site_arguments(JsonWriter& json, const Site& site) {
  if (!site.file.empty()) json.field("line", place_text(site));
  if (!site.module.empty()) json.field("module", site.module);
  if (site.pass != Pass::unknown) json.field("pass", name_of(site.pass));
}

void write_events(JsonWriter& json, TrackWriter& out, const TimelineReport& timeline) {
  const Tracks& tracks = timeline.tracks;
  const auto site_at = [&](Index site) { return site == kNone ? Site{} : tracks.sites[site]; };
  for (std::size_t i = 0; i < timeline.steps.size(); ++i) {
    out.slice(kSteps, "Steps", fmt::format("step {}", i + 1), timeline.steps[i], [] {});
  }
  for (const Tracks::Idle& idle : tracks.idle) {
    const Site site = site_at(idle.site);
    out.slice(kIdle, "Idle", site.file.empty() ? "idle" : "idle at " + place_text(site), idle.time,
              [&] { write_site_arguments(json, site); });
  }
  for (const Tracks::Range& range : tracks.ranges) {
    out.slice(kFirstThread + range.thread, fmt::format("Host thread {}", range.thread), range.name, range.time, [] {});
  }
  // The viewer drops slices that overlap on one track without nesting, as a graph's kernels can.
  constexpr std::int64_t kMostLanes = 64;
  std::map<std::uint32_t, std::vector<Nanoseconds>> lanes;  // when each is free
  std::map<std::uint32_t, std::int64_t> streams;
  for (const Tracks::Event& event : tracks.events) {
    std::vector<Nanoseconds>& ends = lanes[event.stream];
    const std::int64_t lane = std::min<std::int64_t>(
        std::ranges::find_if(ends, [&](Nanoseconds end) { return end <= event.time.start; }) - ends.begin(),
        kMostLanes - 1);
    ends.resize(std::max<std::size_t>(ends.size(), lane + 1));
    ends[lane] = event.time.end;
    const Tracks::Task& task = tracks.tasks[event.task];
    const std::int64_t stream = streams.try_emplace(event.stream, streams.size()).first->second;
    out.slice(kFirstStream + stream * kMostLanes + lane, fmt::format("Stream {}", event.stream), task.name, event.time,
              [&] {
                json.field("category", task.category);
                if (!task.op.empty()) json.field("operator", task.op);
                if (!task.shapes.empty()) json.field("shapes", task.shapes);
                if (task.flops) json.field("flops", task.flops);
                if (task.bytes) json.field("bytes", task.bytes);
                write_site_arguments(json, site_at(event.site));
              });
  }
}

// A viewer holds a counter's last value, so a track shows when the counters were really sampled.
void write_counters(TrackWriter& out, const TimelineReport& timeline, Interval window) {
  const auto inside = [&](Nanoseconds time) { return time >= window.start && time <= window.end; };
  std::vector<Interval> bursts;
  for (const CounterSample& sample : timeline.counters) {
    if (!inside(sample.start)) continue;
    if (bursts.empty() || sample.start - bursts.back().end > kMillisecond) bursts.push_back({sample.start});
    bursts.back().end = sample.end;
    out.count("SM activity, %", sample.start, sample.sm_active, 100);
    out.count("Tensor activity, %", sample.start, sample.tensor_active, 100);
    out.count("Memory traffic, GB/s", sample.start, sample.dram_gbps());
  }
  for (const Interval& burst : bursts) out.slice(kSampled, "Counters sampled", "sampled", burst, [] {});
  for (const Reading& reading : timeline.telemetry.track()) {
    if (!reading.time || !inside(*reading.time)) continue;
    if (bursts.empty()) {
      out.count("SM activity, %", *reading.time, reading[Metric::sm_active], 100);
      out.count("Tensor activity, %", *reading.time, reading[Metric::tensor_active], 100);
      out.count("Memory activity, %", *reading.time, reading[Metric::dram_active], 100);
    }
    out.count("Power, W", *reading.time, reading[Metric::power_watts]);
    out.count("SM clock, MHz", *reading.time, reading[Metric::sm_clock_mhz]);
    out.count("Memory used, GB", *reading.time, reading[Metric::memory_used_bytes], 1e-9);
  }
}

// A trace has no counters, but its shapes give each operator's rates.
void write_rates(TrackWriter& out, const Tracks& tracks) {
  for (std::size_t i = 0; i < tracks.events.size(); ++i) {
    const Tracks::Event& event = tracks.events[i];
    const Tracks::Task& task = tracks.tasks[event.task];
    const bool pauses =
        i + 1 == tracks.events.size() || tracks.events[i + 1].time.start - event.time.end > 20 * kMicrosecond;
    if (!task.tflops && !task.gbps) continue;
    out.count("Math from shapes, TFLOP/s", event.time.start, task.tflops);
    out.count("Memory from shapes, GB/s", event.time.start, task.gbps);
    if (!pauses) continue;
    out.count("Math from shapes, TFLOP/s", event.time.end, 0);
    out.count("Memory from shapes, GB/s", event.time.end, 0);
  }
}

Interval extent_of(const Tracks& tracks) {
  Interval extent = tracks.events.front().time;
  for (const Tracks::Event& event : tracks.events) extent.end = std::max(extent.end, event.time.end);
  return extent;
}

}  // namespace

std::string perfetto_json(const Report& report) {
  const auto has_events = [](const GpuReport& gpu) { return gpu.timeline && !gpu.timeline->tracks.events.empty(); };
  Nanoseconds origin = std::numeric_limits<Nanoseconds>::max();
  for (const GpuReport& gpu : report.gpus) {
    if (!has_events(gpu)) continue;
    const TimelineReport& timeline = *gpu.timeline;
    origin = std::min(origin, timeline.tracks.events.front().time.start);
    if (!timeline.steps.empty()) origin = std::min(origin, timeline.steps.front().start);
    for (const Tracks::Range& range : timeline.tracks.ranges) origin = std::min(origin, range.time.start);
  }
  const auto write = [&](JsonWriter& json) {
    json.field("gpuwhy_timeline", 1);
    json.array("traceEvents", [&] {
      for (std::size_t i = 0; i < report.gpus.size(); ++i) {
        const GpuReport& gpu = report.gpus[i];
        if (!has_events(gpu)) continue;
        TrackWriter out(json, i, origin);
        out.name_process(report.gpus[i].label + (gpu.name.empty() ? "" : " · " + gpu.name));
        write_events(json, out, *gpu.timeline);
        write_counters(out, *gpu.timeline, extent_of(gpu.timeline->tracks));
        if (gpu.timeline->counters.empty()) write_rates(out, gpu.timeline->tracks);
      }
    });
  };
  return json_document(write, JsonWriter::Layout::compact);
}

}  // namespace gpuwhy
