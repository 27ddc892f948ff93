#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "capture/clock.hpp"
#include "capture/live/source.hpp"

namespace gpuwhy {
namespace {

// Readings against the time since their file began. Each stands for the time since the one before.
struct Tape {
  std::vector<Nanoseconds> offsets;
  std::vector<Reading> readings;

  // The mean over (from, to], or the reading that spans it.
  Reading over(Nanoseconds from, Nanoseconds to) const {
    const auto after = [&](Nanoseconds time) {
      return readings.begin() + (std::ranges::upper_bound(offsets, time) - offsets.begin());
    };
    if (after(from) != after(to)) return average({after(from), after(to)});
    return after(to) != readings.end() ? *after(to) : Reading();
  }
};

struct Track {
  Tape board;
  std::vector<std::pair<MigReading, Tape>> mig;
  std::vector<std::pair<Nanoseconds, XidKind>> xids;
  Nanoseconds length = 0;  // of its file
};

// A pause in logging, or a clock that was set back, is not worth sitting through.
constexpr Nanoseconds kLongestStep = 600 * kSecond;

Tape tape_of(const TelemetrySeries& series) {
  Tape tape{{}, series.track()};
  std::optional<Nanoseconds> previous;
  for (const Reading& reading : tape.readings) {
    const double gap =
        reading.time && previous ? static_cast<double>(*reading.time) - static_cast<double>(*previous) : -1;
    const Nanoseconds step = gap >= 0 && gap <= kLongestStep ? *reading.time - *previous : kSecond;
    tape.offsets.push_back(tape.offsets.empty() ? 0 : tape.offsets.back() + step);
    previous = reading.time;
  }
  // The first reading has none before it, and is given the step of the second.
  const Nanoseconds lead = tape.offsets.size() > 1 && tape.offsets[1] > 0 ? tape.offsets[1] : kSecond;
  for (Nanoseconds& offset : tape.offsets) offset += lead;
  return tape;
}

bool struck(const XidEvent& xid, const DeviceInfo& device) {
  if (xid.code == kFailedStart) return false;  // the driver sends no event for it
  if (!xid.uuid.empty() && !device.uuid.empty()) return xid.uuid == device.uuid;
  return !xid.gpu.empty() && xid.gpu == device.pci_address;
}

Track track_of(const Gpu& gpu, const std::vector<Recording>& recordings) {
  Track track{tape_of(gpu.telemetry), {}, {}, 0};
  if (!track.board.offsets.empty()) track.length = track.board.offsets.back();
  for (const MigInstance& instance : gpu.mig_instances) {
    if (instance.telemetry.empty()) continue;
    MigReading described;
    described.uuid = instance.id;
    described.profile = instance.profile;
    described.gpu_instance = static_cast<int>(std::strtol(instance.id.c_str(), nullptr, 10));
    described.share = mig_share(instance.profile, gpu.device.name).value_or(0);
    track.length =
        std::max(track.length, track.mig.emplace_back(described, tape_of(instance.telemetry)).second.offsets.back());
  }
  const std::vector<Reading>& readings = track.board.readings;
  for (const Recording& recording : recordings) {
    for (const XidEvent& xid : recording.xids) {
      if (!xid.time || !struck(xid, gpu.device) || readings.empty() || xid.time < readings.front().time) continue;
      const auto next = std::ranges::find_if(readings, [&](const Reading& r) { return r.time >= xid.time; });
      if (next != readings.end()) track.xids.emplace_back(track.board.offsets[next - readings.begin()], xid.kind());
    }
  }
  return track;
}

// Plays `step` of the track from `position`, stopping at its end, and returns where the next step starts.
Nanoseconds play(const Track& track, Nanoseconds position, Nanoseconds step, GpuSample& sample) {
  const Nanoseconds end = std::min(position + step, track.length);
  sample.reading = track.board.over(position, end);
  for (const auto& [described, tape] : track.mig) sample.mig.emplace_back(described).reading = tape.over(position, end);
  for (const auto& [offset, xid] : track.xids) {
    if (offset > position && offset <= end) sample.xids.push_back(xid);
  }
  // Looping and speed would make nonsense of a running total.
  sample.reading[Metric::energy_joules].reset();
  return end % track.length;
}

void play_all(Workers::Link& link, const std::vector<Track>& tracks, Nanoseconds interval, const ReplayOptions& options,
              const LiveSink& sink) {
  const auto step = std::max<Nanoseconds>(1, std::llround(static_cast<double>(interval) * options.speed));
  std::vector<Nanoseconds> positions;
  positions.reserve(tracks.size());
  for (const Track& track : tracks) positions.push_back(options.from % track.length);
  Nanoseconds tick = steady_time();
  while (link.sleep_until(tick)) {
    for (std::size_t i = 0; i < tracks.size(); ++i) {
      GpuSample sample;
      sample.seconds = static_cast<double>(interval) / kSecond;
      positions[i] = play(tracks[i], positions[i], step, sample);
      if (options.power_limit_watts) sample.reading[Metric::power_limit_watts] = options.power_limit_watts;
      if (options.max_temperature_c) sample.reading[Metric::slowdown_temperature_c] = options.max_temperature_c;
      link.deliver([&] { sink.sample(i, sample); });
    }
    tick = std::max(tick + interval, steady_time());
  }
}

}  // namespace

LiveSource replay_source(const std::string& path, const std::vector<Recording>& recordings, Nanoseconds interval,
                         const ReplayOptions& options) {
  LiveSource source;
  source.node.replayed_path = path;
  std::vector<Track> tracks;
  std::set<std::string> uuids;
  for (const Recording& recording : recordings) {
    source.node.warnings.append(recording.warnings);
    for (const Gpu& gpu : recording.gpus) {
      Track track = track_of(gpu, recordings);
      if (track.length == 0) continue;
      DeviceInfo device = gpu.device;
      if (options.gpu != nullptr) {
        device.name = options.gpu->name;
        device.sms = options.gpu->sms;
        // What the file says of the card must not overrule the user.
        device.memory_bytes = device.max_clock_mhz = device.memory_clock_mhz = std::nullopt;
      }
      if (!device.index) device.index = static_cast<int>(tracks.size());
      if (device.uuid.empty() || !uuids.insert(device.uuid).second)
        device.uuid = fmt::format("replay-{}", tracks.size());
      source.node.gpus.push_back({device, std::nullopt});
      tracks.push_back(std::move(track));
    }
  }
  if (tracks.empty()) {
    throw Error(path + " has no telemetry to replay",
                "give a recording of gpuwhy top or run, or a monitoring log; gpuwhy report reads traces");
  }
  source.start = [tracks = std::move(tracks), interval, options](Workers& workers, const LiveSink& sink) mutable {
    workers.spawn([tracks = std::move(tracks), interval, options, sink](Workers::Link& link) {
      play_all(link, tracks, interval, options, sink);
    });
  };
  return source;
}

}  // namespace gpuwhy
