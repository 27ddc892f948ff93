#include "analysis/analyze.hpp"

#include <algorithm>
#include <set>

#include "analysis/account/gpu_report.hpp"
#include "analysis/compare/counter_baseline.hpp"
#include "analysis/compare/layer_baseline.hpp"
#include "analysis/compare/profile_notes.hpp"
#include "analysis/findings/claims.hpp"
#include "analysis/findings/telemetry/rules.hpp"
#include "analysis/job/evidence.hpp"
#include "analysis/job/gpu_label.hpp"
#include "analysis/job/job.hpp"
#include "analysis/job/lending.hpp"
#include "analysis/job/ranks.hpp"
#include "analysis/load/assess_use.hpp"
#include "analysis/load/bill.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

struct Place {
  std::size_t recording = 0;
  std::size_t gpu = 0;
  std::size_t telemetry_recording = recording;
  std::size_t telemetry_gpu = gpu;
};

// In the order of their ranks, where they have any.
std::vector<Place> places_of(std::span<const Recording> recordings) {
  std::vector<Place> places;
  for (std::size_t r = 0; r < recordings.size(); ++r) {
    for (std::size_t g = 0; g < recordings[r].gpus.size(); ++g) places.push_back({r, g});
  }
  const auto rank = [&](Place place) {
    return recordings[place.recording].gpus[place.gpu].rank.value_or(std::numeric_limits<int>::max());
  };
  std::stable_sort(places.begin(), places.end(), [&](Place a, Place b) { return rank(a) < rank(b); });
  return places;
}

// Of several GPUs with the same finding, the one that gains most describes it.
void add_findings(std::vector<Finding> findings, std::size_t gpu, Report& report) {
  for (Finding& finding : findings) {
    finding.gpu = gpu;
    const auto same = std::find_if(report.findings.begin(), report.findings.end(),
                                   [&](const Finding& other) { return other.cause == finding.cause; });
    if (same == report.findings.end()) {
      report.findings.push_back(std::move(finding));
    } else if (finding.saving.share > same->saving.share) {
      *same = std::move(finding);
    }
  }
}

// Timelines from two inputs that hold the same place in a job are two runs.
void warn_of_separate_runs(Report& report) {
  for (auto later = report.gpus.begin(); later != report.gpus.end(); ++later) {
    const auto earlier = std::find_if(report.gpus.begin(), later, [&](const GpuReport& gpu) {
      const bool same_gpu = gpu.device.host == later->device.host && gpu.device.index == later->device.index;
      return gpu.timeline && later->timeline && gpu.recording != later->recording && gpu.rank == later->rank &&
             (gpu.rank || same_gpu);
    });
    if (earlier == later) continue;
    report.warnings.add(
        WarningId::unlike_runs,
        "The inputs are separate runs, and each finding is of one of them. To compare two: gpuwhy diff {} {}",
        report.inputs[earlier->recording], report.inputs[later->recording]);
    return;
  }
}

// A timeline that takes another input's counters stands for that input's GPU too.
void join_views(std::vector<Place>& places, std::vector<Account>& accounts, const AccountOptions& options,
                Report& report) {
  const Loans loans = lend_counters(accounts);
  report.warnings.append(loans.warnings);
  std::set<std::size_t, std::greater<>> lenders;
  for (const Loan& loan : loans.made) {
    AccountOptions joined = options;
    joined.borrowed = &loan.counters;
    if (!joined.step_ms) joined.step_ms = loan.step_ms;
    const Timeline& timeline = accounts[loan.borrower].timeline;
    accounts[loan.borrower] = account_of(timeline.recording(), timeline.gpu(), joined);
    lenders.insert(loan.lender);
    if (accounts[loan.lender].timeline.gpu().telemetry.empty()) continue;
    places[loan.borrower].telemetry_recording = places[loan.lender].recording;
    places[loan.borrower].telemetry_gpu = places[loan.lender].gpu;
  }
  for (const std::size_t lender : lenders) {
    places.erase(places.begin() + static_cast<std::ptrdiff_t>(lender));
    accounts.erase(accounts.begin() + static_cast<std::ptrdiff_t>(lender));
  }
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

Report analyze(std::span<const Recording> recordings, const AnalysisOptions& options) {
  Report report;
  for (const Recording& recording : recordings) {
    report.inputs.push_back(recording.path);
    report.warnings.append(recording.warnings);
  }
  report.warnings.append(gaps_in_job(recordings));

  const AccountOptions accounting{options.peaks, options.step_ms, options.keep_slices, options.matmul_only};
  std::vector<Place> places = places_of(recordings);
  std::vector<Account> accounts;
  accounts.reserve(places.size());
  for (const Place& place : places) {
    const Recording& recording = recordings[place.recording];
    accounts.push_back(account_of(recording, recording.gpus[place.gpu], accounting));
  }
  join_views(places, accounts, accounting, report);
  const Ranks ranks = compare_ranks(accounts);
  report.straggler = ranks.straggler;

  std::vector<WatchedGpu> watched;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    const KernelTable table = kernel_table_of(accounts[i]);
    GpuReport& gpu = report.gpus.emplace_back(report_on(accounts[i], table));
    gpu.recording = places[i].recording;
    gpu.gpu = places[i].gpu;
    gpu.telemetry_recording = places[i].telemetry_recording;
    gpu.telemetry_gpu = places[i].telemetry_gpu;
    if (options.keep_slices) gpu.readings = recordings[gpu.telemetry_recording].gpus[gpu.telemetry_gpu].telemetry;
    if (options.layer_baseline && gpu.ledger)
      gpu.beside_layer = compare_with_layers(*options.layer_baseline, accounts[i], gpu);
    watched.push_back({accounts[i].timeline.gpu().device, recordings[gpu.telemetry_recording].gpus[gpu.telemetry_gpu],
                       gpu.peaks.spec, gpu.recording});
    // Ranks move in step, so a fix that only one of them needs would not speed up the job, unless it is the straggler.
    if (ranks.typical && ranks.typical != i) continue;
    Diagnosis diagnosis = diagnose(accounts[i], table);
    report.warnings.append(caveats_on(accounts[i], gpu));
    report.warnings.append(diagnosis.warnings);
    add_findings(std::move(diagnosis.findings), i, report);
  }

  if (!ranks.typical) warn_of_separate_runs(report);
  UseReport use =
      assess_use(watched, recordings, options.limits, [&](std::size_t gpu) { return gpu_label(report, gpu); });
  for (std::size_t i = 0; i < report.gpus.size(); ++i) report.gpus[i].use = std::move(use.gpus[i]);
  report.hosts = std::move(use.hosts);
  report.errors = std::move(use.errors);
  report.warnings.append(use.warnings);
  add_use_findings(report, recordings);
  if (options.price_per_hour) report.cost = bill_of(rentals_of(report.gpus), *options.price_per_hour);

  std::stable_sort(report.findings.begin(), report.findings.end(), [](const Finding& a, const Finding& b) {
    return std::pair(!a.maybe_profiler, a.saving.share) > std::pair(!b.maybe_profiler, b.saving.share);
  });
  report.baseline = options.counter_baseline;
  if (report.baseline) report.warnings.append(doubts_about(*report.baseline, report.gpus));
  if (options.layer_baseline) report.warnings.append(doubts_about(*options.layer_baseline, report.gpus));
  describe_evidence(recordings, accounts, report);
  const ProfileNotes notes = profile_notes(report.gpus);
  report.evidence += notes.evidence;
  report.warnings.append(notes.warnings);
  return report;
}

}  // namespace gpuwhy
