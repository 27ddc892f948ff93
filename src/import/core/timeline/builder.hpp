// Joins a tracer's flat tables of GPU work, API calls and markers into a Recording. They may come in any order.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/core/timeline/tables.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

using ProfilerId = std::int64_t;  // a process, thread, device or correlation id, in the profiler's own numbering

inline constexpr std::uint32_t kStreamsPerProcess = 1U << 20;  // sets the streams of further processes apart

// As a row gave them. The builder counts and skips a row whose times are missing or impossible.
struct RowTimes {
  std::optional<Nanoseconds> start;
  std::optional<Nanoseconds> end;

  std::optional<Interval> interval() const;
};

struct WorkOrigin {
  ProfilerId process = 0;
  ProfilerId device = 0;
  std::optional<ProfilerId> correlation;
};

struct HostThread {
  ProfilerId process = 0;
  ProfilerId thread = 0;
};

class TimelineBuilder {
 public:
  TimelineBuilder() = default;
  TimelineBuilder(const TimelineBuilder&) = delete;
  TimelineBuilder& operator=(const TimelineBuilder&) = delete;

  Recording& recording() { return recording_; }
  NameId name(std::string_view text) { return recording_.names.intern(text); }
  Index geometry(const Geometry& geometry);  // kNone if a size is 0
  // A copy or memset, named as in a PyTorch trace.
  GpuEvent transfer(EventKind kind, std::optional<std::int64_t> bytes, bool pageable = false);

  // These two return whether they kept the row. Those that are kept stay in order.
  bool add_work(const WorkOrigin& origin, RowTimes times, GpuEvent event);
  bool add_call(HostThread thread, std::optional<ProfilerId> correlation, RowTimes times, NameId name);
  void add_range(HostThread thread, RowTimes times, HostRange range);
  void add_sample(HostThread thread, Nanoseconds time, Index site);
  // An NVTX or ROCTx range, which is an operator with its shapes if a framework labelled it as one.
  void add_marker(HostThread thread, RowTimes times, std::string_view text);

  // Takes the calls and markers that another thread gathered. This builder must have none of its own.
  void take_host_side(TimelineBuilder& other);

  // Drops and counts work that was added twice, as when a table is appended to itself.
  void drop_duplicates();

  bool has_work() const { return !tracks_.empty(); }
  Recording finish(const std::function<DeviceInfo(ProfilerId device)>& describe);

 private:
  // What one process ran on one GPU.
  struct Track {
    std::vector<GpuEvent> events;
    std::vector<ProfilerId> correlations;  // one per event
  };
  struct Process {
    HostTimeline timeline;
    LaunchIndex launches;
    Index host = kNone;  // once the timeline has moved into the recording
  };
  using Tracks = std::map<ProfilerId, Track>;  // by process

  static std::int64_t drop_duplicates_of(Track& track);
  std::optional<Interval> checked(RowTimes times);
  std::uint32_t thread_of(HostThread thread);
  Index inputs_of(std::string_view sizes);
  Index host_of(Process& process);
  void add_owner(Gpu& gpu, Track& track, Process& process);
  void add_guests(Gpu& gpu, const Tracks& guests);

  Recording recording_;
  GeometryTable geometries_{recording_};
  std::map<ProfilerId, Tracks> tracks_;  // by device
  std::map<ProfilerId, Process> processes_;
  std::map<std::pair<ProfilerId, ProfilerId>, std::uint32_t> threads_;
  std::map<std::string, Index, std::less<>> inputs_;  // by their text
  std::int64_t untimed_ = 0;
};

}  // namespace gpuwhy
