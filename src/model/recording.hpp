// Everything that one input holds, as plain data. Importers and capture fill it; analysis only reads it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/counters.hpp"
#include "model/device.hpp"
#include "model/site.hpp"
#include "model/string_pool.hpp"
#include "model/telemetry.hpp"
#include "model/timeline.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// What the framework's caching allocator held on one GPU.
struct AllocatorUse {
  std::int64_t peak_reserved_bytes = 0;
  std::int64_t peak_allocated_bytes = 0;  // in live tensors
  std::int64_t failures = 0;              // allocations that ran out of memory
};

struct Gpu {
  DeviceInfo device;
  std::optional<int> rank;
  Index host = kNone;            // into Recording::hosts
  std::vector<GpuEvent> events;  // in any order
  std::vector<Index> labels;     // beside them, or empty: each one's innermost label among the host's ranges
  // The stretches in which the host was slowed to label its launches, in order and apart.
  std::vector<Interval> labelled;
  // The stretches in which events were recorded, in order and apart. Empty if recording never paused.
  std::vector<Interval> traced;
  bool cut_off = false;                 // the file ends early, so `traced` may be any fraction of a step
  bool kernels_only = false;            // copies were not recorded, so having none says nothing
  std::vector<CounterSample> counters;  // in order, on the events' clock
  // Coarser samples from between those stretches, which show the program's pace without a tracer.
  std::vector<CounterSample> untraced_counters;
  std::vector<KernelTotals> kernel_totals;
  std::vector<Index> launch_order;  // into kernel_totals, for each call; empty if the input does not tell
  TelemetrySeries telemetry;        // of the whole board
  GpuFaults faults;
  PowerSensor power_sensor;
  std::optional<AllocatorUse> allocator;
  std::vector<MigInstance> mig_instances;
  std::string tenant;  // the pod or batch job that a log says held it
};

enum class SourceKind : std::uint8_t {
  profiler_trace,  // a profiler slowed the host throughout
  run,             // gpuwhy run or gpuwhy top
  kernel_table,    // counters or sums per kernel, with no timeline
  log,
};

struct Recording {
  std::string path;
  std::string format;  // for people: "PyTorch trace"
  SourceKind kind = SourceKind::profiler_trace;
  bool replayed = false;  // by Nsight Compute, which runs each kernel alone and by default lowers the clock
  Framework framework = Framework::none;
  std::string job;
  std::optional<int> world_size;
  std::optional<double> tokens_per_step;

  StringPool names;
  std::vector<Geometry> geometries;     // each distinct one once
  std::vector<OperatorInputs> inputs;   // each distinct one once
  std::map<Index, StatedWork> stated;   // by position in `inputs`; it outranks any model of the operator
  std::vector<Collective> collectives;  // each distinct one once
  std::vector<CallSite> sites;          // each distinct one once
  std::vector<Frame> frames;            // likewise, and each after its caller
  std::vector<HostTimeline> hosts;
  std::vector<Gpu> gpus;
  std::vector<XidEvent> xids;

  Warnings warnings;       // whatever was skipped or lost, with its count
  std::string learn_more;  // what to record for a fuller answer; analysis has a default
};

}  // namespace gpuwhy
