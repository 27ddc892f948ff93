#include "analysis/account/account.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/account/roofline.hpp"
#include "analysis/counters/implied_cost.hpp"
#include "analysis/timeline/window.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

void describe_parts(Account& account) {
  const Timeline& timeline = account.timeline;
  for (Work& work : account.work_table.works) {
    for (Part& part : work.parts) {
      if (part.geometry != kNone && account.peaks.sms) {
        part.occupancy =
            occupancy_of(timeline.recording().geometries[part.geometry], timeline.gpu().device, *account.peaks.sms);
      }
      if (const AttributedKind* measured = account.attribution.find(part.name, part.geometry)) {
        part.counters = measured->counters;
        part.switched_out = measured->switched_out;
      }
    }
    settle_cost(work, account.peaks);
  }
  check_against_counters(account.work_table.works);
}

void imply_costs_of_totals(Account& account) {
  std::vector<MeasuredKind> measured;
  for (Work& work : account.work_table.works) {
    Part& part = work.parts[0];
    if (!part.counters) continue;
    const auto call_ns = part.time_ns > 0 ? std::optional(part.time_ns / part.calls) : std::nullopt;
    measured.push_back({account.timeline.name(part.name), call_ns, part.time_ns, &*part.counters});
  }
  account.warnings = imply_costs(measured, account.peaks);
}

void keep_matmuls(Account& account) {
  if (account.has_timeline()) {
    account.warnings.add(WarningId::flag_not_applied,
                         "--matmul-only applies to counter files and summaries; a timeline is kept whole.");
    return;
  }
  std::vector<Work>& works = account.work_table.works;
  const auto dropped = std::erase_if(works, [](const Work& work) { return !does_matrix_math(work.category); });
  if (works.empty() && dropped > 0)
    account.warnings.add(WarningId::flag_not_applied, "--matmul-only found no matmul kernel.");
}

// Rounds a running sum rather than each term, so that the works of a lane add up to exactly its time.
void account_lane(Account& account, Lane lane) {
  double total = 0;
  for (const Work& work : account.works()) total += work.lane == lane ? work.own_ns() : 0;
  if (total <= 0) return;
  const double whole = account.has_timeline() ? static_cast<double>(account.sweep.in(lane)) : total;
  double reached = 0;
  Nanoseconds given = 0;
  for (Work& work : account.work_table.works) {
    if (work.lane != lane) continue;
    reached += work.own_ns();
    const Nanoseconds own = std::llround(reached / total * whole) - given;
    given += own;
    work.ledger = split_time(work, own, account.peaks);
    account.ledger += work.ledger;
  }
}

void account_gaps(Account& account) {
  Ledger& idle = account.idle;
  for (const Gap& gap : account.sweep.gaps) idle[gap.line()] += gap.time.length();
  if (!account.attribution.others) return;
  for (const Line line : {Line::host_stall, Line::launch_gaps}) {
    const double share = std::clamp(account.attribution.others->idle_share, 0.0, 1.0);
    const Nanoseconds taken = std::llround(static_cast<double>(idle[line]) * share);
    idle[line] -= taken;
    idle[Line::other_process] += taken;
  }
}

// A tracer slows the host, which shows as launch gaps; the true step time says by how much.
void remove_overhead(Account& account, double step_ms) {
  constexpr double kTolerance = 0.1;
  if (account.window.steps.empty()) {
    account.warnings.add(WarningId::flag_not_applied,
                         "--step-ms was not applied, because no steps were found. Call profiler.step() each step.");
    return;
  }
  const auto steps = static_cast<double>(account.window.steps.size());
  const auto traced = static_cast<double>(account.window.length());
  const double excess = traced - step_ms * kMillisecond * steps;
  const double removed = std::clamp(excess, 0.0, static_cast<double>(account.idle[Line::launch_gaps]));
  account.overhead_ns = std::llround(removed);
  account.idle[Line::launch_gaps] -= *account.overhead_ns;
  if (std::abs(excess - removed) > kTolerance * traced) {
    const std::string outcome = removed > 0 ? fmt::format("All of them were taken out, which leaves {}",
                                                          format_duration((traced - removed) / steps))
                                            : "Nothing was taken out";
    account.warnings.add(
        WarningId::tracer_overhead,
        "Launch gaps cannot explain a true step of {} where the traced one takes {}. {}. Check that both are of the "
        "same job.",
        format_duration(step_ms * kMillisecond), format_duration(traced / steps), outcome);
  }
}

// Between windows, the counters time steps that nothing traces. Their period is the usual step, not the mean one.
void remove_measured_overhead(Account& account, const Gpu& gpu) {
  constexpr double kMargin = 0.1;
  constexpr double kLeastUntraced = 0.55;  // of the traced step: at a half, two micro-batches would pass for steps
  if (account.window.steps.empty()) return;
  const auto steps = static_cast<double>(account.window.steps.size());
  const double usual = median_length(account.window.steps);
  const auto gaps = static_cast<double>(account.idle[Line::launch_gaps]);
  const double shortest = std::max(usual * (1 - kMargin) - gaps / steps, usual * kLeastUntraced);
  const std::optional<double> untraced = period_of(gpu.untraced_counters, shortest, usual * (1 + kMargin));
  if (!untraced) return;
  account.overhead_ns = std::llround(std::clamp((usual - *untraced) * steps, 0.0, gaps));
  account.idle[Line::launch_gaps] -= *account.overhead_ns;
}

void warn_if_uncorrected(Account& account) {
  constexpr Nanoseconds kOneIn = 20;
  if (account.timeline.recording().kind != SourceKind::run || account.overhead_ns) return;
  if (account.idle[Line::launch_gaps] * kOneIn < account.window.length()) return;
  const bool counted = !account.timeline.gpu().counters.empty();
  account.warnings.add(WarningId::tracer_overhead, "Launch gaps are not corrected for the tracer's own overhead, {}.",
                       account.window.step_source == StepSource::named_range ? "which is known only for whole steps"
                       : counted ? "because no untraced steps could be timed. Run for longer, or give --step-ms"
                                 : "because untraced steps are timed with counters. Give --step-ms");
  if (!account.window.labelled) return;
  account.warnings.add(WarningId::tracer_overhead,
                       "The program ended before gpuwhy had timed two steps without labelling them, and labelling "
                       "widens the gaps further. Run for longer.");
}

}  // namespace

Account open_account(const Recording& recording, const Gpu& gpu, const AccountOptions& options) {
  Account account{.timeline = Timeline(recording, gpu), .peaks = peaks_for(gpu.device, options.peaks)};
  if (gpu.events.empty()) {
    account.work_table = gather_totals(account.timeline);
    return account;
  }
  account.window = find_window(account.timeline);
  if (options.range) account.window = narrow_to_range(account.timeline, account.window, *options.range);
  account.sweep = sweep(account.timeline, account.window, options.keep_pieces);
  account.pauses = find_pauses(account.timeline, account.sweep);
  account.work_table = gather_works(account.timeline, account.window, account.sweep);
  return account;
}

Account close_account(Account account, const std::optional<OtherView>& view, const AccountOptions& options) {
  const Gpu& gpu = account.timeline.gpu();
  account.telemetry = view && !view->gpu->telemetry.empty() ? view->gpu : &gpu;
  if (account.has_timeline()) {
    account.attribution =
        view ? view->counters
             : attribute_counters(account.timeline.recording(), gpu, account.peaks, account.window.steady);
    account.warnings = account.attribution.warnings;
    account_gaps(account);
    const std::optional<double> step_ms = view && !options.step_ms ? view->step_ms : options.step_ms;
    if (!options.range) step_ms ? remove_overhead(account, *step_ms) : remove_measured_overhead(account, gpu);
    warn_if_uncorrected(account);
  } else {
    imply_costs_of_totals(account);
  }
  describe_parts(account);
  if (options.matmul_only) keep_matmuls(account);
  account.ledger = account.idle;
  for (const Lane lane : {Lane::compute, Lane::communication, Lane::transfer}) account_lane(account, lane);
  return account;
}

}  // namespace gpuwhy
