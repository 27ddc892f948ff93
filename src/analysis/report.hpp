// The result of analysis: everything that a presenter shows. Text from the input is raw here; presenters escape it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/layer_baseline.hpp"
#include "analysis/counters/activity.hpp"
#include "analysis/findings/finding.hpp"
#include "analysis/kernels/peaks.hpp"
#include "analysis/load/use_report.hpp"
#include "analysis/timeline/ledger.hpp"
#include "model/counters.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// One kernel name, summed over its calls in the window.
struct KernelRow {
  std::string name;
  std::string short_name;
  std::string category;  // "matmul", "attention", "elementwise", "communication", "copy", ...
  std::string op;        // the operator that launched most of its time, and that operator's shapes
  std::string shapes;
  std::int64_t calls = 0;
  std::optional<Nanoseconds> time_ns;
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<Precision> precision;
  std::optional<double> tflops;  // rates, over the calls whose work is known
  std::optional<double> gbps;
  std::optional<double> roofline_share;  // the time that the binding roof needs, over the time taken
  std::string bound;                     // "math", "memory", "grid", "latency", ...; empty if unknown
  std::optional<double> sm_active;       // measured, or else estimated from launch geometry
  std::optional<double> occupancy;       // the most that the geometry allows
  std::optional<double> waves;
  std::optional<KernelCounters> counters;
  Evidence evidence = Evidence::none;
  Ledger ledger;  // its part of the window
};

// A stretch of the window, for drawing. Slices are in order and cover the window without overlap.
struct Slice {
  Interval time;
  Line line = Line::unknown;  // the line that most of it belongs to
  Index kernel = kNone;       // into GpuReport::kernels
};

// Of one GPU.
struct Throughput {
  double tokens_per_second = 0;
  std::optional<double> mfu;  // needs a model
  std::string convention;     // "6N + 12LWT"
};

struct GpuReport {
  std::string name;
  DeviceInfo device;
  std::optional<int> rank;
  Peaks peaks;
  std::size_t recording = 0;  // which input, and which of its GPUs, this describes
  std::size_t gpu = 0;
  std::size_t telemetry_recording = 0;  // the same, unless another input lent it counters and telemetry
  std::size_t telemetry_gpu = 0;

  // All of these are unknown for an input with no timeline.
  std::optional<std::int64_t> events;
  std::optional<Nanoseconds> span_ns;
  std::optional<Nanoseconds> busy_ns;
  std::optional<Nanoseconds> window_ns;
  std::optional<Nanoseconds> window_busy_ns;
  std::optional<Ledger> ledger;  // for a table of kernels, splits their summed time instead of a window
  std::vector<Line> unmeasured;
  std::vector<Interval> steps;               // empty if steps are not known
  std::string step_source;                   // "profiler steps", "NVTX ranges", "repeating kernels"
  std::optional<Nanoseconds> startup_ns;     // GPU time span before the window
  std::optional<Nanoseconds> overhead_ns;    // idle time taken out of the window as the tracer's own doing
  std::optional<Nanoseconds> collective_ns;  // in collectives, hidden or not
  std::optional<double> flops;               // in the window
  std::optional<double> sm_active;           // over the window: measured, or estimated from launch geometry
  Evidence sm_active_evidence = Evidence::none;

  std::optional<KernelActivity> activity;       // where kernels have counters
  std::optional<LayerComparison> beside_layer;  // with AnalysisOptions::layers
  std::optional<GpuUse> use;                    // where the input has telemetry
  std::optional<Throughput> throughput;         // where the tokens per step are known

  std::vector<KernelRow> kernels;  // most time first
  std::vector<Slice> slices;       // only with AnalysisOptions::keep_slices

  // The window's length per step, or the whole window without steps.
  double per_step(double amount) const { return steps.empty() ? amount : amount / static_cast<double>(steps.size()); }
};

struct Report {
  std::vector<std::string> inputs;
  std::vector<GpuReport> gpus;
  std::vector<Finding> findings;         // largest saving first
  std::optional<std::size_t> straggler;  // into gpus
  std::vector<HostUse> hosts;            // of the GPUs with telemetry
  std::vector<XidError> errors;          // gravest first
  std::optional<Bill> cost;              // with AnalysisOptions::price_per_hour
  std::optional<CounterBaseline> baseline;
  Warnings warnings;
  std::string evidence;    // "kernel times and operator shapes"
  std::string learn_more;  // what to record for a fuller answer
};

}  // namespace gpuwhy
