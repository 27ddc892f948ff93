#include "analysis/job/views.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "base/format.hpp"

namespace gpuwhy {
namespace {

// Under Nsight Compute a kernel runs at the base clock with cold caches, and so up to about this much longer.
constexpr double kMostSlowdown = 1.8;
constexpr double kTimingSlackNs = 4'000;
constexpr double kLeastShared = 0.5;  // of kernel time, for two inputs to be of one job
constexpr double kNearlyAll = 0.95;
constexpr double kStepTolerance = 0.1;

// A kind of kernel, over all the operators that launch it.
struct Kind {
  std::string_view name;
  const Geometry* geometry = nullptr;
  const KernelCounters* counters = nullptr;
  double calls = 0;
  double time_ns = 0;

  double call_ns() const { return time_ns / calls; }
};
using Kinds = std::map<KernelKind, Kind>;
// Profilers spell a kernel's namespaces and parameters differently, but agree on its short name.
using KindsByName = std::multimap<std::string, Kind>;

Kinds kinds_of(const Account& account) {
  Kinds kinds;
  for (const Work& work : account.works()) {
    for (const Part& part : work.parts) {
      if (work.lane != Lane::compute || part.calls <= 0) continue;
      Kind& kind = kinds[{part.name, part.geometry}];
      kind.name = account.timeline.name(part.name);
      if (part.geometry != kNone) kind.geometry = &account.timeline.recording().geometries[part.geometry];
      if (part.counters) kind.counters = &*part.counters;
      kind.calls += part.calls;
      kind.time_ns += part.time_ns * (1 - part.switched_out);
    }
  }
  return kinds;
}

KindsByName counted_kinds_of(const Account& account) {
  KindsByName counted;
  for (const auto& [key, kind] : kinds_of(account)) {
    if (kind.counters != nullptr) counted.emplace(short_kernel_name(kind.name), kind);
  }
  return counted;
}

bool could_be(const Kind& a, const Kind& b) {
  const auto size = [](const Geometry* geometry) { return std::pair(geometry->blocks(), geometry->threads()); };
  if (a.geometry != nullptr && b.geometry != nullptr && size(a.geometry) != size(b.geometry)) return false;
  if (b.time_ns == 0) return true;  // a counter file without times
  return std::max(a.call_ns(), b.call_ns()) <= kMostSlowdown * std::min(a.call_ns(), b.call_ns()) + kTimingSlackNs;
}

const Kind* counterpart(const Kind& wanted, const KindsByName& counted) {
  const auto distance = [&](const Kind& candidate) {
    return std::pair(candidate.name != wanted.name, std::abs(candidate.call_ns() - wanted.call_ns()));
  };
  const Kind* best = nullptr;
  for (auto [entry, end] = counted.equal_range(short_kernel_name(wanted.name)); entry != end; ++entry) {
    const Kind& candidate = entry->second;
    if (could_be(wanted, candidate) && (best == nullptr || distance(candidate) < distance(*best))) best = &candidate;
  }
  return best;
}

// Returns the share of the timeline's kernel time that got counters.
double match(const Kinds& wanted, const KindsByName& counted, Attribution& counters) {
  double total_ns = 0;
  double matched_ns = 0;
  for (const auto& [key, kind] : wanted) {
    total_ns += kind.time_ns;
    if (const Kind* candidate = counterpart(kind, counted)) {
      counters.kinds[key] = {.counters = *candidate->counters, .call_ns = candidate->call_ns()};
      matched_ns += kind.time_ns;
    }
  }
  return total_ns > 0 ? matched_ns / total_ns : 0;
}

// Only if both found the same steps, as the time that the GPU is busy in one shows.
std::optional<double> truer_step_ms(const Account& timeline, const Account& other) {
  if (timeline.window.steps.empty() || other.window.steps.empty()) return std::nullopt;
  const auto per_step = [](const Account& p, double ns) { return ns / static_cast<double>(p.window.steps.size()); };
  const auto busy_ns = [&](const Account& p) { return per_step(p, static_cast<double>(p.sweep.busy_ns())); };
  const double step_ns = per_step(other, other.length_ns());
  const bool same_steps = std::abs(busy_ns(other) - busy_ns(timeline)) <= kStepTolerance * busy_ns(timeline);
  const bool shorter = step_ns < per_step(timeline, static_cast<double>(timeline.window.length()));
  return same_steps && shorter ? std::optional(step_ns / kMillisecond) : std::nullopt;
}

bool same_model(const Account& a, const Account& b) {
  return a.peaks.spec == nullptr || b.peaks.spec == nullptr || a.peaks.spec == b.peaks.spec;
}

Warnings warnings_of(const Account& other, double shared) {
  const std::string& path = other.timeline.recording().path;
  Warnings warnings = other.attribution.warnings;
  if (shared < kNearlyAll) {
    warnings.add(WarningId::missing_counters, "{} has no counters for {} of the traced kernel time.", path,
                 format_percent(1 - shared));
  }
  if (const auto& others = other.attribution.others; others && others->share > 1 - kNearlyAll) {
    warnings.add(WarningId::shared_gpu,
                 "Another process held the GPU for {} of {}; report that file alone to see the cost.",
                 format_percent(others->share), path);
  }
  return warnings;
}

}  // namespace

bool has_counters(const Account& account) {
  return std::ranges::any_of(account.works(),
                             [](const Work& work) { return work.lane == Lane::compute && work.parts[0].counters; });
}

ViewMatch find_other_view(const Account& timeline, std::span<const Account* const> others) {
  std::vector<const Account*> candidates;
  std::ranges::copy_if(others, std::back_inserter(candidates), [&](const Account* other) {
    return &other->timeline.recording() != &timeline.timeline.recording();
  });
  if (candidates.empty()) return {};
  const Gpu& own = timeline.timeline.gpu();
  const auto unlikeness = [&](const Account* other) {
    const Gpu& gpu = other->timeline.gpu();
    return std::pair(gpu.rank != own.rank, gpu.device.index != own.device.index);
  };
  std::ranges::stable_sort(candidates, [&](auto a, auto b) { return unlikeness(a) < unlikeness(b); });

  const Kinds wanted = kinds_of(timeline);
  for (const Account* other : candidates) {
    OtherView view{&other->timeline.gpu()};
    const double shared = same_model(timeline, *other) ? match(wanted, counted_kinds_of(*other), view.counters) : 0;
    if (shared < kLeastShared) continue;
    view.counters.warnings = warnings_of(*other, shared);
    view.step_ms = truer_step_ms(timeline, *other);
    return {std::move(view)};
  }
  ViewMatch none;
  none.warnings.add(WarningId::unlike_runs,
                    "The counters in {} are of {}, so they are reported apart from the timeline.",
                    candidates[0]->timeline.recording().path,
                    same_model(timeline, *candidates[0]) ? "other kernels" : "another model of GPU");
  return none;
}

}  // namespace gpuwhy
