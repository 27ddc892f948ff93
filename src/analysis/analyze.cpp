#include "analysis/analyze.hpp"

#include "analysis/account/gpu_report.hpp"
#include "analysis/compare/baselines.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/job/evidence.hpp"
#include "analysis/job/gpu_label.hpp"
#include "analysis/job/job.hpp"
#include "analysis/job/verdict.hpp"
#include "analysis/load/assess_use.hpp"
#include "analysis/load/bill.hpp"
#include "analysis/plan/planner.hpp"
#include "analysis/where/locate.hpp"

namespace gpuwhy {
namespace {

GpuReport gpu_report(const Account& account, const Job& job, const AnalysisOptions& options) {
  const Recording& recording = account.timeline.recording();
  GpuReport gpu = report_on(account);
  gpu.input = job.input_of(account);
  gpu.number = gpu.device.index.value_or(&account.timeline.gpu() - recording.gpus.data());
  gpu.where = locate(account, gpu.kernels, options.grouping, options.keep_slices);
  gpu.collectives = rows_of(account.traffic);
  if (options.keep_slices && job.gpus.size() > 1)
    gpu.step_loads = step_loads(account.timeline, account.window, account.sweep);
  if (options.keep_tracks && gpu.timeline) gpu.timeline->tracks = tracks_in(account);
  if (options.keep_slices) gpu.readings = account.telemetry->telemetry;
  if (options.layer_baseline && gpu.ledger)
    gpu.beside_layer = compare_with_layers(*options.layer_baseline, account, gpu);
  return gpu;
}

UseReport use_of(const Job& job, const Report& report, std::span<const Recording> recordings,
                 const LimitOptions& limits) {
  std::vector<WatchedGpu> watched;
  for (std::size_t i = 0; i < job.gpus.size(); ++i) {
    const Account& account = job.gpus[i];
    watched.push_back({account.timeline.gpu().device, *account.telemetry, account.peaks.spec, report.gpus[i].input});
  }
  return assess_use(watched, recordings, limits, [&](std::size_t gpu) { return gpu_label(report, gpu); });
}

Warnings held_clock_warnings(const Report& report) {
  Warnings warnings;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    const GpuReport& gpu = report.gpus[i];
    if (gpu.sick()) {
      warnings.add(WarningId::sick_gpu,
                   "{} is sick: it ran at {:.0f} of {:.0f} MHz, so its figures say nothing about the program",
                   gpu_label(report, i), gpu.use->held_clock->clock_mhz, gpu.use->held_clock->top_mhz);
    } else if (gpu.use && gpu.use->held_clock) {
      const HeldClock& held = *gpu.use->held_clock;
      warnings.add(WarningId::held_clock, "{} is slower than its model. {} {}", gpu_label(report, i), symptom_of(held),
                   remedy_for(held.cause));
    }
  }
  return warnings;
}

std::string_view how_to_record(GroupBy grouping, Framework framework) {
  const bool jax = framework == Framework::jax;
  if (grouping == GroupBy::range)
    return jax ? "Mark ranges with jax.profiler.TraceAnnotation."
               : "Mark ranges with torch.profiler.record_function or NVTX.";
  if (!jax) return "Make a new recording with gpuwhy run, or give torch.profiler with_stack=True.";
  return grouping == GroupBy::module ? "Name the parts of the model with jax.named_scope."
                                     : "Give the profile's .xplane.pb, or make a new recording with gpuwhy run.";
}

Warnings unapplied_views(const Report& report, const AnalysisOptions& options, Framework framework) {
  Warnings warnings;
  const auto any_gpu = [&](auto test) { return std::ranges::any_of(report.gpus, test); };
  if (options.range && !any_gpu([](const GpuReport& gpu) { return gpu.timeline.has_value(); })) {
    warnings.add(WarningId::flag_not_applied, "--range was not applied, because the input has no timeline.");
  }
  if (options.range && options.step_ms) {
    warnings.add(WarningId::flag_not_applied, "--step-ms was not applied, because a range is only part of a step.");
  }
  const auto is_known = [](const Group& group) { return !group.name.empty() || !group.site.file.empty(); };
  if (options.grouping &&
      !any_gpu([&](const GpuReport& gpu) { return std::ranges::any_of(gpu.where.groups, is_known); })) {
    warnings.add(WarningId::flag_not_applied, "The input tells no kernel's {}. {}", name_of(*options.grouping),
                 how_to_record(*options.grouping, framework));
  }
  return warnings;
}

std::vector<Rental> rentals_of(std::span<const GpuReport> gpus) {
  std::vector<Rental> rentals;
  for (const GpuReport& gpu : gpus) {
    if (gpu.busy_share()) {
      rentals.push_back({true, gpu.timeline->window_ns, gpu.busy_share()});
    } else if (gpu.use) {
      rentals.push_back(rental_of(*gpu.use));
    }
  }
  return rentals;
}

}  // namespace

// Only this function writes to the report. Each stage reads what is there so far, and returns its own part.
Report analyze(std::span<const Recording> recordings, const AnalysisOptions& options) {
  const Job job =
      job_of(recordings, {options.peaks, options.step_ms, options.keep_slices, options.matmul_only, options.range});
  Report report{.command = options.command,
                .range = options.range,
                .straggler = job.ranks.straggler,
                .baseline = options.counter_baseline};
  Warnings& warnings = report.warnings;
  for (const Recording& recording : recordings) {
    report.inputs.push_back(recording.path);
    warnings.append(recording.warnings);
  }
  warnings.append(job.warnings);
  for (std::size_t i = 0; i < job.gpus.size(); ++i) {
    report.gpus.push_back(gpu_report(job.gpus[i], job, options));
    if (job.speaks_for_job(i)) warnings.append(caveats_on(job.gpus[i], report.gpus[i]));
  }

  UseReport use = use_of(job, report, recordings, options.limits);
  Throughputs throughputs = throughputs_of(job, options.throughput);
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    report.gpus[i].use = std::move(use.gpus[i]);
    report.gpus[i].throughput = std::move(throughputs.gpus[i]);
  }
  report.hosts = std::move(use.hosts);
  report.errors = std::move(use.errors);
  if (options.price_per_hour) report.cost = bill_of(rentals_of(report.gpus), *options.price_per_hour);

  Diagnosis diagnosis = diagnose(job, report);
  report.findings = std::move(diagnosis.findings);
  const EvidenceNotes evidence = evidence_of(recordings, job, report);
  const ProfileNotes profile = profile_notes(report.gpus, options.named_profile);
  report.evidence = evidence.basis + profile.evidence;
  report.learn_more = evidence.learn_more;

  warnings.append(diagnosis.warnings);
  warnings.append(use.warnings);
  if (report.baseline) warnings.append(doubts_about(*report.baseline, report.gpus));
  if (options.layer_baseline) warnings.append(doubts_about(*options.layer_baseline, report.gpus));
  warnings.append(profile.warnings);
  warnings.append(throughputs.warnings);
  warnings.append(unapplied_views(report, options, recordings.empty() ? Framework::none : recordings[0].framework));
  const Warnings of_clocks = held_clock_warnings(report);
  warnings.insert(warnings.begin(), of_clocks.begin(), of_clocks.end());
  report.main_gpu = main_gpu_of(report);
  report.plan = plan_for(job, report);
  report.verdict = verdict_on(report);
  return report;
}

}  // namespace gpuwhy
