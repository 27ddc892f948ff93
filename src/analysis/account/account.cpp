#include "analysis/account/account.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/account/roofline.hpp"
#include "analysis/counters/implied_cost.hpp"
#include "analysis/timeline/untraced_pace.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

void describe_parts(Profile& profile) {
  const Timeline& timeline = profile.timeline;
  for (Work& work : profile.workload.works) {
    for (Part& part : work.parts) {
      if (part.geometry != kNone && profile.peaks.sms) {
        part.occupancy =
            occupancy_of(timeline.recording().geometries[part.geometry], timeline.gpu().device, *profile.peaks.sms);
      }
      if (const AttributedKind* measured = profile.attribution.find(part.name, part.geometry)) {
        part.counters = measured->counters;
        part.switched_out = measured->switched_out;
      }
    }
    settle_cost(work, profile.peaks);
  }
}

void derive_work_of_totals(Profile& profile) {
  std::vector<MeasuredKind> measured;
  for (Work& work : profile.workload.works) {
    Part& part = work.parts[0];
    if (!part.counters) continue;
    const auto call_ns = part.time_ns > 0 ? std::optional(part.time_ns / part.calls) : std::nullopt;
    measured.push_back({profile.timeline.name(part.name), call_ns, part.time_ns, &*part.counters});
  }
  profile.warnings = derive_work(measured, profile.peaks);
}

void keep_matmuls(Profile& profile) {
  if (profile.has_timeline()) {
    profile.warnings.emplace_back("--matmul-only applies to counter files and summaries; a timeline is kept whole.");
    return;
  }
  std::vector<Work>& works = profile.workload.works;
  const auto dropped = std::erase_if(works, [](const Work& work) { return !does_matrix_math(work.category); });
  if (works.empty() && dropped > 0) profile.warnings.emplace_back("--matmul-only found no matmul kernel.");
}

// Rounds a running sum rather than each term, so that the works of a lane add up to exactly its time.
void account_lane(Profile& profile, Lane lane) {
  double total = 0;
  for (const Work& work : profile.works()) total += work.lane == lane ? work.own_ns() : 0;
  if (total <= 0) return;
  const double whole = profile.has_timeline() ? static_cast<double>(profile.sweep.in(lane)) : total;
  double reached = 0;
  Nanoseconds given = 0;
  for (Work& work : profile.workload.works) {
    if (work.lane != lane) continue;
    reached += work.own_ns();
    const Nanoseconds own = std::llround(reached / total * whole) - given;
    given += own;
    work.ledger = split_time(work, own, profile.peaks);
    profile.ledger += work.ledger;
  }
}

void account_gaps(Profile& profile) {
  Ledger& idle = profile.idle;
  for (const Gap& gap : profile.sweep.gaps) idle[gap.line()] += gap.time.length();
  if (!profile.attribution.others) return;
  for (const Line line : {Line::host_stall, Line::launch_gaps}) {
    const double share = std::clamp(profile.attribution.others->idle_share, 0.0, 1.0);
    const Nanoseconds taken = std::llround(static_cast<double>(idle[line]) * share);
    idle[line] -= taken;
    idle[Line::other_process] += taken;
  }
}

// A tracer slows the host, which shows as launch gaps; the true step time says by how much.
void remove_overhead(Profile& profile, double step_ms) {
  constexpr double kTolerance = 0.1;
  if (profile.window.steps.empty()) {
    profile.warnings.emplace_back(
        "--step-ms was not applied, because no steps were found. Call profiler.step() each step.");
    return;
  }
  const auto steps = static_cast<double>(profile.window.steps.size());
  const auto traced = static_cast<double>(profile.window.length());
  const double excess = traced - step_ms * kMillisecond * steps;
  const double removed = std::clamp(excess, 0.0, static_cast<double>(profile.idle[Line::launch_gaps]));
  profile.overhead_ns = std::llround(removed);
  profile.idle[Line::launch_gaps] -= *profile.overhead_ns;
  if (std::abs(excess - removed) > kTolerance * traced) {
    const std::string outcome = removed > 0 ? fmt::format("All of them were taken out, which leaves {}",
                                                          format_duration((traced - removed) / steps))
                                            : "Nothing was taken out";
    profile.warnings.push_back(fmt::format(
        "Launch gaps cannot explain a true step of {} where the traced one takes {}. {}. Check that both are of the "
        "same job.",
        format_duration(step_ms * kMillisecond), format_duration(traced / steps), outcome));
  }
}

// Between windows, the counters time steps that nothing traces. Their period is the usual step, not the mean one.
void remove_measured_overhead(Profile& profile, const Gpu& gpu) {
  constexpr double kMargin = 0.1;
  constexpr double kLeastUntraced = 0.55;  // of the traced step: at a half, two micro-batches would pass for steps
  if (profile.window.steps.empty()) return;
  const auto steps = static_cast<double>(profile.window.steps.size());
  const double usual = median_length(profile.window.steps);
  const auto gaps = static_cast<double>(profile.idle[Line::launch_gaps]);
  const double shortest = std::max(usual * (1 - kMargin) - gaps / steps, usual * kLeastUntraced);
  const std::optional<double> untraced = period_of(gpu.untraced_counters, shortest, usual * (1 + kMargin));
  if (!untraced) return;
  profile.overhead_ns = std::llround(std::clamp((usual - *untraced) * steps, 0.0, gaps));
  profile.idle[Line::launch_gaps] -= *profile.overhead_ns;
}

void warn_if_uncorrected(Profile& profile) {
  constexpr Nanoseconds kOneIn = 20;
  if (profile.timeline.recording().kind != SourceKind::run || profile.overhead_ns) return;
  if (profile.idle[Line::launch_gaps] * kOneIn < profile.window.length()) return;
  profile.warnings.emplace_back(
      "Launch gaps are not corrected for the tracer's own overhead, because no untraced steps could be timed. Run "
      "for longer, or give --step-ms.");
}

}  // namespace

Profile profile_of(const Recording& recording, const Gpu& gpu, const ProfileOptions& options) {
  Profile profile{.timeline = Timeline(recording, gpu), .peaks = peaks_for(gpu.device, options.peaks)};
  if (gpu.events.empty()) {
    profile.workload = gather_totals(profile.timeline);
    derive_work_of_totals(profile);
  } else {
    profile.window = find_window(profile.timeline);
    profile.sweep = sweep(profile.timeline, profile.window, options.keep_pieces);
    profile.pauses = find_pauses(profile.timeline, profile.sweep);
    profile.workload = gather_workload(profile.timeline, profile.window, profile.sweep);
    const Interval whole{profile.window.parts.front().start, profile.window.parts.back().end};
    profile.attribution =
        options.borrowed != nullptr ? *options.borrowed : attribute_counters(recording, gpu, profile.peaks, whole);
    profile.warnings = profile.attribution.warnings;
    account_gaps(profile);
    options.step_ms ? remove_overhead(profile, *options.step_ms) : remove_measured_overhead(profile, gpu);
    warn_if_uncorrected(profile);
  }
  describe_parts(profile);
  if (options.matmul_only) keep_matmuls(profile);
  profile.ledger = profile.idle;
  for (const Lane lane : {Lane::compute, Lane::communication, Lane::transfer}) account_lane(profile, lane);
  return profile;
}

}  // namespace gpuwhy
