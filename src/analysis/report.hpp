// The result of analysis: everything that a presenter shows, with no pointer back into the recordings. It holds numbers
// and enums, which presenters word. Text from the input is raw here; presenters escape it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analysis/account/phases.hpp"
#include "analysis/collectives/row.hpp"
#include "analysis/counters/activity.hpp"
#include "analysis/findings/plan.hpp"
#include "analysis/kernels/kernel_class.hpp"
#include "analysis/kernels/peaks.hpp"
#include "analysis/load/use_report.hpp"
#include "analysis/timeline/ledger.hpp"
#include "analysis/timeline/window.hpp"
#include "analysis/where/tracks.hpp"
#include "analysis/where/where.hpp"
#include "model/attainable.hpp"
#include "model/counters.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// What sets a kernel's pace. docs/report.md has the thresholds.
GPUWHY_NAMED_ENUM(Bound, math, memory, grid, instructions, latency, efficiency);

// One kernel name, summed over its calls in the window.
struct KernelRow {
  std::string name;
  std::string short_name;
  Category category = Category::unknown;
  std::string op;  // the operator that launched most of its time, and that operator's shapes
  std::string shapes;
  std::int64_t calls = 0;
  std::optional<Nanoseconds> time_ns;
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<Precision> precision;
  std::optional<double> tflops;  // rates, over the calls whose work is known
  std::optional<double> gbps;
  std::optional<double> roofline_share;  // the time that the binding roof needs, over the time taken
  std::optional<Bound> bound;
  std::optional<double> sm_active;  // measured, or else estimated from launch geometry
  std::optional<double> occupancy;  // the most that the geometry allows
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

// The job beside the matmuls of a bare transformer layer, from `bench transformer`.
struct LayerComparison {
  std::string file;
  LayerBest layer;  // the one nearest to the job's width; the fastest if that is unknown
  std::int64_t tokens = 0;
  std::optional<std::int64_t> job_width;
  std::optional<double> job_tflops;     // over the window
  std::optional<double> matmul_tflops;  // while its matmuls run
};

// When a GPU worked.
struct TimelineReport {
  std::int64_t events = 0;
  Nanoseconds span_ns = 0;
  Nanoseconds busy_ns = 0;
  Nanoseconds window_ns = 0;
  Nanoseconds window_busy_ns = 0;
  Nanoseconds collective_ns = 0;  // in collectives, hidden or not
  std::vector<Interval> steps;    // empty if steps are not known
  std::optional<StepSource> step_source;
  std::optional<Nanoseconds> startup_ns;   // GPU time span before the window
  std::optional<Nanoseconds> overhead_ns;  // idle time taken out of the window as the tracer's own doing

  // For drawing, only with AnalysisOptions::keep_slices. All are on one clock.
  std::vector<Slice> slices;
  std::vector<CounterSample> counters;
  TelemetrySeries telemetry;
  Tracks tracks;  // only with AnalysisOptions::keep_tracks
};

// How far the line of useful math can be trusted, given the kernels whose FLOPs could not be counted.
enum class Certainty : std::uint8_t { unknown, at_least, known };

// Where a GPU's window went or, without a timeline, its summed kernel time.
struct GpuLedger : Ledger {
  std::vector<Line> unmeasured;  // these are 0 only because the input cannot show them
  Certainty math = Certainty::unknown;

  bool measures(Line line) const { return std::ranges::count(unmeasured, line) == 0; }
  std::optional<double> share_of(Nanoseconds ns) const {
    return total() > 0 ? std::optional(1.0 * ns / total()) : std::nullopt;
  }
  std::optional<double> share(Line line) const { return measures(line) ? share_of((*this)[line]) : std::nullopt; }
};

// What a GPU's kernels did, all together.
struct WorkTotals {
  std::optional<double> flops;
  std::optional<double> sm_active;  // over the ledger's time: measured, or estimated from launch geometry
  Evidence sm_active_evidence = Evidence::none;
  std::optional<KernelActivity> activity;  // where kernels have counters
};

// One GPU, in parts, of which each input gives some. A trace gives the timeline, the ledger and the kernels. A counter
// file or a summary gives the kernels, and a ledger if it has their times. A log gives only `use`. `run` gives all.
struct GpuReport {
  std::string name;
  std::string label;  // what tells it from the others: "rank 3", "node7 GPU 0"
  DeviceInfo device;
  std::optional<int> rank;
  Peaks peaks;
  std::size_t input = 0;  // into Report::inputs
  int number = 0;         // its index on its host, or else its place in that input

  std::optional<TimelineReport> timeline;
  std::optional<GpuLedger> ledger;  // always there with a timeline
  std::vector<KernelRow> kernels;   // most time first
  WorkTotals work;
  Where where;
  std::vector<CollectiveRow> collectives;  // most exposed time first
  std::vector<StepLoad> step_loads;        // of one GPU among several; only with AnalysisOptions::keep_slices
  std::vector<PhaseRow> phases;
  std::optional<GpuUse> use;
  TelemetrySeries readings;  // behind `use`; only with AnalysisOptions::keep_slices, and if Report::is_detailed

  std::optional<LayerComparison> beside_layer;  // with AnalysisOptions::layer_baseline
  std::optional<Throughput> throughput;         // where the tokens per step are known

  bool has_work() const { return ledger || !kernels.empty(); }
  bool sick() const { return use && use->held_clock && use->held_clock->sick(); }
  bool worked_while_sick() const { return sick() && has_work(); }
  std::size_t steps() const { return timeline ? timeline->steps.size() : 0; }
  std::optional<double> busy_share() const {
    return timeline ? ledger->share_of(timeline->window_busy_ns) : std::nullopt;
  }
  // An amount in the window as one of a step; unchanged without steps.
  double step_ns() const { return timeline ? per_step(timeline->window_ns) : 0; }  // the window, without steps
  double per_step(double amount) const { return amount / static_cast<double>(std::max<std::size_t>(steps(), 1)); }
};

// What a report comes to, in one word. docs/report.md says when each applies.
GPUWHY_NAMED_ENUM(JobVerdict, unknown, healthy, fixable, inefficient, stalled,
                  // The load in a log.
                  idle, underused, busy, unsaturated, throttled, mixed,
                  // Errors, which outrank the rest.
                  faulty, overloaded, errors, no_errors);

struct Report {
  static constexpr std::size_t kMostDetailed = 128;

  JobVerdict verdict = JobVerdict::unknown;
  std::size_t main_gpu = 0;  // into gpus, if there are any: the one that the report is mainly about
  std::vector<std::string> inputs;
  std::vector<std::string> command;  // that made them, where it is at hand
  std::optional<std::string> range;  // the host ranges that stand for steps, if the user named some
  std::vector<GpuReport> gpus;
  Plan plan;
  std::vector<Finding> findings;         // largest saving first
  std::optional<std::size_t> straggler;  // into gpus
  std::vector<HostUse> hosts;            // of the GPUs with telemetry
  std::vector<XidError> errors;          // gravest first
  std::optional<Bill> cost;              // with AnalysisOptions::price_per_hour
  std::optional<CounterBaseline> baseline;
  Warnings warnings;
  std::string evidence;    // "kernel times and operator shapes"
  std::string learn_more;  // what to record for a fuller answer

  // Of many GPUs, only the first and those that the report is about are drawn.
  bool is_detailed(std::size_t gpu) const {
    return gpu < kMostDetailed || gpu == main_gpu || straggler == gpu ||
           std::ranges::any_of(findings, [&](const Finding& finding) { return finding.gpu == gpu; });
  }
  // The other GPUs of a job wait for a sick one, so then no GPU's figures are the program's.
  bool ran_on_sick_card() const { return std::ranges::any_of(gpus, &GpuReport::worked_while_sick); }
};

}  // namespace gpuwhy
