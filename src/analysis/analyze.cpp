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
#include "model/warning_digest.hpp"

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
  return assess_use(watched, recordings, limits);
}

Warnings held_clock_warnings(const GpuReport& gpu) {
  Warnings warnings;
  if (gpu.sick()) {
    warnings.add(WarningId::sick_gpu,
                 "{} is sick: it ran at {:.0f} of {:.0f} MHz, so its figures say nothing about the program", gpu.label,
                 gpu.use->held_clock->clock_mhz, gpu.use->held_clock->top_mhz);
  } else if (gpu.use && gpu.use->held_clock) {
    const HeldClock& held = *gpu.use->held_clock;
    warnings.add(WarningId::held_clock, "{} is slower than its model. {} {}", gpu.label, symptom_of(held),
                 remedy_for(held.cause));
  }
  return warnings;
}

Warnings doubts_about_price(const Report& report) {
  Warnings warnings;
  if (!report.cost || !only_logs(report)) return warnings;
  const auto follows = [](const GpuReport& gpu) { return gpu.use && gpu.use->follows_like; };
  warnings.add_count(WarningId::ambiguous_gpus,
                     "the price an hour leaves out {} whose log begins after that of a like one ends, as they may be "
                     "the same; log \"uuid\" to leave no doubt",
                     std::ranges::count_if(report.gpus, follows), "GPU");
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
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const GpuReport& gpu = gpus[i];
    if (gpu.busy_share()) {
      rentals.push_back({true, gpu.timeline->window_ns, gpu.busy_share()});
    } else if (gpu.use) {
      rentals.push_back(rental_of(*gpu.use, i));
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
  WarningDigest warnings;
  for (const Recording& recording : recordings) {
    report.inputs.push_back(recording.path);
    recording.kind == SourceKind::log ? warnings.append_of_log(recording.warnings)
                                      : warnings.append(recording.warnings);
  }
  warnings.append(job.warnings);
  report.gpus.reserve(job.gpus.size());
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
  for (const HostUse& host : report.hosts) {
    for (const std::size_t gpu : host.gpus) {
      std::string& own = report.gpus[gpu].device.host;
      if (own.empty() && report.hosts.size() > 1) own = host.name;
    }
  }
  std::vector<std::string> labels = gpu_labels(report);
  for (std::size_t i = 0; i < labels.size(); ++i) report.gpus[i].label = std::move(labels[i]);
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
  WarningDigest of_clocks;
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    const GpuReport& gpu = report.gpus[i];
    if (gpu.use) warnings.append(warnings_on(*job.gpus[i].telemetry, *gpu.use, gpu.label));
    of_clocks.append(held_clock_warnings(gpu));
  }
  warnings.append(doubts_about_price(report));
  if (report.baseline) warnings.append(doubts_about(*report.baseline, report.gpus));
  if (options.layer_baseline) warnings.append(doubts_about(*options.layer_baseline, report.gpus));
  warnings.append(profile.warnings);
  warnings.append(throughputs.warnings);
  warnings.append(unapplied_views(report, options, recordings.empty() ? Framework::none : recordings[0].framework));
  report.warnings = of_clocks.finish();
  report.warnings.append(warnings.finish());
  report.main_gpu = main_gpu_of(report);
  for (std::size_t i = 0; options.keep_slices && i < report.gpus.size(); ++i) {
    if (report.is_detailed(i)) report.gpus[i].readings = job.gpus[i].telemetry->telemetry;
  }
  report.plan = plan_for(job, report);
  report.verdict = verdict_on(report);
  return report;
}

}  // namespace gpuwhy
