// Gathers a trace's events in the model's compact form. What belongs together is known only once all have been seen.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "import/core/timeline/tables.hpp"
#include "import/formats/pytorch/event.hpp"
#include "model/recording.hpp"

namespace gpuwhy::pytorch {

inline constexpr std::int64_t kNoCorrelation = std::numeric_limits<std::int64_t>::min();

// What a call says about the GPU work that it launched. ROCm records sizes here instead of on the work itself.
struct Launch {
  std::int64_t correlation = kNoCorrelation;
  std::uint64_t bytes = 0;
  Index geometry = kNone;
  std::optional<EventKind> copy_kind;
};

// The events of one GPU.
struct Track {
  std::int64_t process = 0;
  std::int64_t device = 0;
  std::vector<GpuEvent> events;
  std::vector<std::int64_t> correlations;  // one per event
};

struct Thread {
  std::int64_t process = 0;
  bool has_ranges = false;
  // A call of this thread that names the operator it was made from.
  Index linked_call = kNone;
  std::uint32_t external_id = 0;
};

struct Collected {
  Recording recording;                      // the shared tables: names, geometries and inputs
  HostTimeline host;                        // of all processes
  std::vector<Launch> launches;             // one per call
  std::vector<std::uint32_t> external_ids;  // one per range
  std::vector<Thread> threads;
  std::vector<Track> tracks;                                             // in order of appearance
  std::map<std::int64_t, int> ranks;                                     // by process, in a merged trace
  std::map<std::pair<std::int64_t, std::int64_t>, AllocatorUse> memory;  // by process and device
  std::int64_t malformed = 0;
  std::int64_t unreadable_inputs = 0;
  std::int64_t counter_ranges = 0;
  bool cut_off = false;
  bool past_gpu_work = false;  // the process names that Kineto writes last have followed it
};

class Collector {
 public:
  explicit Collector(Collected& trace) : trace_(trace), geometries_(trace.recording) {}

  void add(const Event& event);

 private:
  using IdPair = std::pair<std::int64_t, std::int64_t>;

  void add_work(const Event& event);
  void add_call(const Event& event);
  void add_range(const Event& event, RangeKind kind);
  void add_memory(const Event& event);
  void add_rank(std::int64_t process, std::optional<std::int64_t> rank);
  std::uint32_t thread_of(const Event& event);
  Index geometry_of(const Event& event);
  Index inputs_of(const Event& event);

  Collected& trace_;
  GeometryTable geometries_;
  CollectiveTable collectives_{trace_.recording};
  std::map<IdPair, std::uint32_t> threads_;
  std::map<IdPair, std::size_t> tracks_;
  std::unordered_map<std::string, Index> inputs_;  // by their text, so that each is parsed once
  std::string inputs_key_;
};

}  // namespace gpuwhy::pytorch
