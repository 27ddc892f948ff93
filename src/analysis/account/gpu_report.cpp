#include "analysis/account/gpu_report.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/account/roofline.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kWorthMentioning = 0.03;  // of the window
constexpr double kOverRoof = 1.05;
// A mean that leaves out more of the time than this would describe other kernels than it claims to.
constexpr double kMostUnmeasured = 0.2;

template <typename Test>
bool any_part(const Account& account, Test&& test) {
  return std::ranges::any_of(account.works(), [&](const Work& work) { return std::ranges::any_of(work.parts, test); });
}

template <typename Test>
double time_of(const Account& account, Test&& test) {
  double total = 0;
  for (const Work& work : account.works()) total += test(work) ? work.own_ns() : 0;
  return total;
}

std::optional<double> flops_of(const Account& account) {
  std::optional<double> total;
  for (const Work& work : account.works()) {
    if (work.flops()) total = total.value_or(0) + *work.flops();
  }
  return total;
}

std::vector<Line> unmeasured_lines(const Account& account, bool has_flops) {
  const bool math = has_flops && account.peaks.reference_tflops();
  const bool memory = account.peaks.memory_gbps && time_of(account, [](const Work& w) { return w.bytes(); }) > 0;
  const auto measurable = [&](Line line) -> bool {
    switch (line) {
      case Line::copies:
        return account.has_timeline() && !account.timeline.gpu().kernels_only;
      case Line::host_stall:
      case Line::launch_gaps:
      case Line::communication:
        return account.has_timeline();
      case Line::other_process:
        return account.attribution.others.has_value();
      case Line::useful:
      case Line::slow_precision:
        return math;
      case Line::memory_bound:
        return memory;
      case Line::empty_sms:
        return (account.peaks.reference_tflops() || account.peaks.memory_gbps) &&
               any_part(account, [](const Part& part) { return part.sm_active().has_value(); });
      case Line::throttled:
        return math && any_part(account, [](const Part& part) { return part.counters && part.counters->clock_mhz; });
      case Line::inefficient:
        return math || memory;
      default:
        return true;
    }
  };
  std::vector<Line> lines;
  std::ranges::copy_if(kLines, std::back_inserter(lines),
                       [&](Line line) { return account.ledger[line] == 0 && !measurable(line); });
  return lines;
}

// A file without timestamps may still have counted cycles.
double weight_of(const Part& part, bool timed) {
  if (timed) return part.time_ns * (1 - part.switched_out);
  return part.counters ? part.counters->cycles.value_or(0) * part.calls : 0;
}

Activity mean_activity(const std::vector<const Part*>& parts) {
  double time_ns = 0;
  for (const Part* part : parts) time_ns += part->time_ns;
  const auto mean = [&](std::optional<double> KernelCounters::*share) -> std::optional<double> {
    double total = 0;
    double known = 0;
    double sum = 0;
    for (const Part* part : parts) {
      const double weight = weight_of(*part, time_ns > 0);
      total += weight;
      if (!part->counters || !(*part->counters.*share)) continue;
      known += weight;
      sum += weight * *(*part->counters.*share);
    }
    return known > 0 && total - known <= kMostUnmeasured * total ? std::optional(sum / known) : std::nullopt;
  };
  return {time_ns > 0 ? std::optional<Nanoseconds>(std::llround(time_ns)) : std::nullopt,
          mean(&KernelCounters::sm_active), mean(&KernelCounters::tensor_active), mean(&KernelCounters::dram_active)};
}

std::optional<KernelActivity> activity_of(const Account& account) {
  std::vector<const Part*> all;
  std::vector<const Part*> matmul;
  for (const Work& work : account.works()) {
    if (work.lane != Lane::compute) continue;
    for (const Part& part : work.parts) all.push_back(&part);
    if (does_matrix_math(work.category)) matmul.push_back(work.parts.data());
  }
  const KernelActivity activity{mean_activity(all), mean_activity(matmul)};
  return activity.all.known() || activity.matmul.known() ? std::optional(activity) : std::nullopt;
}

// Useful math is known unless kernels that may do math, and whose FLOPs were not counted, take much of the time.
Certainty certainty_of_math(const GpuLedger& ledger, const std::vector<KernelRow>& kernels) {
  constexpr double kNotable = 0.05;  // of the compute kernels' time
  constexpr double kMost = 0.5;
  constexpr double kLeastShown = 0.01;
  double all = 0;
  double uncounted = 0;
  for (const KernelRow& row : kernels) {
    if (row.category == Category::communication || row.category == Category::transfer) continue;
    all += row.ledger.total();
    uncounted += may_do_math(row.category) && !row.flops ? row.ledger.total() : row.ledger[Line::unknown];
  }
  if (!ledger.measures(Line::useful) || uncounted > kMost * all) return Certainty::unknown;
  if (uncounted <= kNotable * all) return Certainty::known;
  const double useful = ledger.share(Line::useful).value_or(0);
  if (useful >= kLeastShown) return Certainty::at_least;
  // "<1%" is an upper bound, which a lower bound cannot support.
  const double most = useful + uncounted / std::max<double>(ledger.total(), all);
  return most < kLeastShown ? Certainty::known : Certainty::unknown;
}

WorkTotals totals_of(const Account& account) {
  WorkTotals totals{.flops = flops_of(account), .activity = activity_of(account)};
  constexpr double kLeastKnown = 0.9;
  double known_ns = 0;
  double active_ns = 0;
  bool measured = false;
  for (const Work& work : account.works()) {
    for (const Part& part : work.parts) {
      if (!part.sm_active() || work.lane != Lane::compute) continue;
      known_ns += part.own_ns;
      active_ns += std::min(part.own_ns, *part.sm_active() * part.time_ns);
      measured = measured || (part.counters && part.counters->sm_active);
    }
  }
  const double compute_ns = time_of(account, [](const Work& work) { return work.lane == Lane::compute; });
  if (known_ns <= 0 || known_ns < kLeastKnown * compute_ns) return totals;
  totals.sm_active = active_ns / known_ns * compute_ns / account.length_ns();
  totals.sm_active_evidence = measured ? Evidence::measured : Evidence::derived;
  return totals;
}

std::vector<Slice> slices_of(const Account& account, const KernelTable& table) {
  std::vector<Slice> slices;
  slices.reserve(account.sweep.gaps.size() + account.sweep.pieces.size());
  for (const Gap& gap : account.sweep.gaps) slices.push_back({gap.time, gap.line()});
  for (const Piece& piece : account.sweep.pieces) {
    const Work& work = account.works()[account.work_table.work_of[piece.event]];
    const Line line = work.ledger.total() > 0 ? work.ledger.largest() : Line::unknown;
    slices.push_back({piece.time, line, table.row_of.at(account.timeline[piece.event].name)});
  }
  std::inplace_merge(slices.begin(), slices.begin() + static_cast<std::ptrdiff_t>(account.sweep.gaps.size()),
                     slices.end(), [](const Slice& a, const Slice& b) { return a.time.start < b.time.start; });
  return slices;
}

TimelineReport timeline_of(const Account& account, const KernelTable& table) {
  const Extent extent = extent_of(account.timeline);
  TimelineReport timeline{.events = account.timeline.size(),
                          .span_ns = extent.span_ns,
                          .busy_ns = extent.busy_ns,
                          .window_ns = account.ledger.total(),
                          .window_busy_ns = account.sweep.busy_ns(),
                          .collective_ns = account.sweep.collective_ns,
                          .steps = account.window.steps,
                          .step_source = account.window.step_source,
                          .overhead_ns = account.overhead_ns};
  if (account.window.startup_ns > 0) timeline.startup_ns = account.window.startup_ns;
  if (account.sweep.pieces.empty()) return timeline;
  timeline.slices = slices_of(account, table);
  timeline.counters = account.timeline.gpu().counters;
  timeline.telemetry = account.timeline.gpu().telemetry;
  return timeline;
}

Warnings caveats_on_peaks(const Peaks& peaks, const std::string& name) {
  Warnings caveats;
  std::vector<std::string> derived;
  if (peaks.tflops_derived) {
    derived.push_back(format_number(peaks.reference_tflops()) + " TFLOP/s from its chip, SMs and clock");
  }
  if (peaks.gbps_derived) derived.push_back(format_number(peaks.memory_gbps) + " GB/s from its memory's clock and bus");
  if (!derived.empty()) {
    caveats.add(WarningId::unknown_gpu, "No datasheet is built in for {}, so its peaks are derived: {}.", name,
                join(derived, ", and "));
  }
  if (peaks.reference_tflops() && peaks.memory_gbps) return caveats;
  if (peaks.tflops_derived) {
    caveats.add(WarningId::unknown_gpu,
                "The bandwidth of {} is not known, so memory-bound time cannot be judged. Give --peak-gbps.", name);
    return caveats;
  }
  caveats.add(WarningId::unknown_gpu,
              "{}, so kernel time cannot be judged. Name it with --gpu, or give --peak-tflops and --peak-gbps.{}",
              name.empty() ? "The input does not name its GPU" : "The peaks of " + name + " are not known",
              peaks.rates && !peaks.clock_mhz
                  ? " gpuwhy run derives them from the card's clocks, which this input lacks."
                  : "");
  return caveats;
}

}  // namespace

GpuReport report_on(const Account& account) {
  const KernelTable table = kernel_table_of(account);
  const Gpu& gpu = account.timeline.gpu();

  GpuReport report{.name = gpu.device.name, .device = gpu.device, .rank = gpu.rank, .peaks = account.peaks};
  if (report.name.empty() && account.peaks.spec != nullptr) report.name = account.peaks.spec->name;
  if (account.has_timeline()) report.timeline = timeline_of(account, table);
  report.kernels = table.rows;
  report.work = totals_of(account);
  report.phases = phases_of(account);
  if (account.has_timeline() || account.ledger.total() > 0) {
    report.ledger = GpuLedger{account.ledger, unmeasured_lines(account, report.work.flops.has_value())};
    report.ledger->math = certainty_of_math(*report.ledger, report.kernels);
  }
  return report;
}

Warnings caveats_on(const Account& account, const GpuReport& report) {
  Warnings caveats = account.warnings;
  const Peaks& peaks = account.peaks;
  if (!account.works().empty()) caveats.append(caveats_on_peaks(peaks, report.name));
  const auto share_of = [&](auto&& test) { return time_of(account, test) / account.length_ns(); };
  const double over_math =
      share_of([&](const Work& w) { return roofs_of(w, peaks).reference_ns > kOverRoof * w.time_ns(); });
  if (over_math > kWorthMentioning) {
    caveats.add(WarningId::above_peak,
                "Kernels with {} of the time ran above the peak FLOP/s, so the peak is wrong or they "
                "skip work that their shapes imply. They count as useful for no longer than they ran.",
                format_percent(over_math));
  }
  const double over_memory =
      share_of([&](const Work& w) { return roofs_of(w, peaks).memory_ns > kOverRoof * w.time_ns(); });
  if (over_memory > kWorthMentioning) {
    caveats.add(WarningId::above_peak,
                "Kernels with {} of the time moved data faster than DRAM can, so the cache served them.",
                format_percent(over_memory));
  }
  double impossible = 0;
  for (const Work& work : account.works()) impossible += work.impossible ? std::ceil(work.calls) : 0;
  caveats.add_count(WarningId::impossible_values,
                    "set aside the FLOPs and bytes of {}, as far more than fits in the time", std::llround(impossible),
                    "operator call");
  const double scaled = share_of([](const Work& w) { return w.scaled && w.evidence == Evidence::inferred; });
  if (scaled > kWorthMentioning) {
    caveats.add(WarningId::estimated_shapes,
                "Kernels with {} of the time ran on other shapes than in the labelled steps, so their FLOPs and bytes "
                "are estimates, at the rates of those steps.",
                format_percent(scaled));
  }
  if (const double corrected = share_of([](const Work& w) { return w.corrected; }); corrected > kWorthMentioning) {
    caveats.add(WarningId::estimated_shapes,
                "Kernels with {} of the time did far less math than their shapes imply, as with a sparse mask, so "
                "their FLOPs are those that the counters measured.",
                format_percent(corrected));
  }
  const bool replayed = account.timeline.recording().replayed;
  if (replayed && static_cast<double>(account.ledger[Line::throttled]) > kWorthMentioning * account.length_ns()) {
    caveats.add(WarningId::tracer_overhead,
                "Unless given --clock-control none, Nsight Compute lowers the clock, which shows as throttled.");
  }
  const double fp64 =
      share_of([](const Work& w) { return w.pipe == Precision::fp64 || w.pipe == Precision::fp64_tensor; });
  if (fp64 > kWorthMentioning && peaks.reference == Precision::fp16) {
    caveats.add(WarningId::precision,
                "FP64 math takes {} of the time. If the job needs it, judge it with --precision fp64.",
                format_percent(fp64));
  }
  return caveats;
}

}  // namespace gpuwhy
