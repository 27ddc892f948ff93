// What telemetry and error logs add to a report: utilization, saturation and errors, per GPU and per host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/load/held_clock.hpp"
#include "analysis/load/load_words.hpp"
#include "analysis/load/xid_catalog.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// The load at one time, or its mean over a stretch. Shares are 0..1.
struct Load {
  std::optional<double> utilization;
  std::optional<double> saturation;
  std::optional<double> power_watts;
  std::optional<double> temperature_c;
  std::optional<double> memory_share;
};

struct MigUse {
  std::string id;
  std::string profile;
  std::string workload;  // its tenant, under the name that the JSON has
  Load load;             // of the instance, not of the board
  Judgement judgement;
};

struct GpuUse {
  std::int64_t readings = 0;
  std::optional<Nanoseconds> duration_ns;
  std::string workload;                // its tenant, under the name that the JSON has
  Judgement judgement;                 // of the means below
  UseState state = UseState::unknown;  // from that, unless the GPU had errors
  std::optional<HeldClock> held_clock;

  // Means over time.
  Reading mean;
  std::optional<double> utilization;
  Saturation saturation;
  Limits limits;
  bool power_on_other_die = false;  // so a sum over the host has it already

  // Shares of the time.
  std::optional<double> idle_share;
  std::optional<double> false_busy_share;
  std::optional<double> power_capped_share;  // normal under heavy math
  std::optional<double> slowed_share;        // by heat or a power fault

  std::optional<double> peak_memory_share;
  std::optional<double> energy_joules;
  std::vector<MigUse> mig_instances;
  std::vector<Load> history;  // for drawing: equal stretches of the logged time, oldest first; at most 240

  // Where several inputs show one GPU, each gives a view of it.
  std::size_t first_view = 0;  // into Report::gpus; its own position if no earlier input shows the GPU
  double own_share = 1;        // of its time, what no other view accounts for; totals count only this
  bool follows_like = false;   // nothing tells it from a GPU whose log had ended when its own began

  double own_ns() const { return own_share * static_cast<double>(duration_ns.value_or(0)); }
};

// One GPU of a report, as the stages in this folder take it.
struct WatchedGpu {
  const DeviceInfo& device;
  const Gpu& recorded;     // has its telemetry, if any
  const DeviceSpec* spec;  // may be null
  std::size_t input;
};

struct HostUse {
  std::string name;
  bool named_by_file = false;     // as its log gives no name
  std::vector<std::size_t> gpus;  // into Report::gpus
  UseState state = UseState::unknown;
  // Means over the GPUs, as `GpuMean` takes them.
  std::optional<double> utilization;
  Saturation saturation;
  std::optional<double> power_watts;  // the sum, if every GPU's is known
  std::optional<double> cpu_utilization;
  std::optional<double> imbalance;  // CPU minus GPU utilization: high when the CPUs hold the GPUs back
  bool cpu_bound = false;
};

// What the GPUs' time cost at the price given, in its currency.
struct Bill {
  double per_hour = 0;              // for all the GPUs
  std::optional<double> gpu_hours;  // unknown if any GPU's input has no times
  std::optional<double> total;
  // Shares of the cost, if known for every GPU.
  std::optional<double> idle_share;    // with no work on the GPU
  std::optional<double> unused_share;  // that left the GPU unsaturated, idle time included
};

// Lines of one code on one GPU that followed closely on each other.
struct XidIncident {
  std::optional<Nanoseconds> time;  // of the first line
  Clock clock = Clock::utc;
  std::int64_t lines = 0;
  std::string process;
  std::optional<Load> load;     // just before it, where telemetry covers that time
  Nanoseconds load_age_ns = 0;  // how long before
  bool load_of_host = false;    // the mean of the host's GPUs, as the telemetry does not say which one it was
};

struct XidError {
  int code = 0;
  std::string gpu;  // PCI address, or whatever else the input calls the GPU
  std::string host;
  XidInfo info;
  std::optional<Recovery> recovery;  // what an Xid 154 demands; of another code, what the 154 beside it does
  std::vector<XidIncident> incidents;
  std::int64_t dropped = 0;  // more incidents, which are counted but not listed, and their lines
  std::int64_t dropped_lines = 0;
  std::optional<std::size_t> gpu_report;  // into Report::gpus
  // What it befell during the logged time: an error from another day says nothing of their state.
  std::vector<std::size_t> struck_gpus;
  std::vector<std::size_t> struck_hosts;  // where the telemetry does not say which of its GPUs it was

  std::int64_t count() const { return std::ssize(incidents) + dropped; }
  std::string action() const {
    return recovery && code != kRecoveryXid ? action_beside(*recovery, info) : std::string(info.action);
  }
};

struct UseReport {
  std::vector<std::optional<GpuUse>> gpus;  // in the order given; nothing for a GPU without telemetry
  std::vector<HostUse> hosts;
  std::vector<XidError> errors;  // gravest first
  Warnings warnings;
};

}  // namespace gpuwhy
