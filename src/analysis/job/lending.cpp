#include "analysis/job/lending.hpp"

#include <algorithm>
#include <cmath>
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
using Offers = std::multimap<std::string, Kind>;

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

Offers offers_of(const Account& account) {
  Offers offers;
  for (const auto& [key, kind] : kinds_of(account)) {
    if (kind.counters != nullptr) offers.emplace(short_kernel_name(kind.name), kind);
  }
  return offers;
}

bool could_be(const Kind& a, const Kind& b) {
  const auto size = [](const Geometry* geometry) { return std::pair(geometry->blocks(), geometry->threads()); };
  if (a.geometry != nullptr && b.geometry != nullptr && size(a.geometry) != size(b.geometry)) return false;
  if (b.time_ns == 0) return true;  // a counter file without times
  return std::max(a.call_ns(), b.call_ns()) <= kMostSlowdown * std::min(a.call_ns(), b.call_ns()) + kTimingSlackNs;
}

const Kind* counterpart(const Kind& wanted, const Offers& offers) {
  const auto distance = [&](const Kind& offer) {
    return std::pair(offer.name != wanted.name, std::abs(offer.call_ns() - wanted.call_ns()));
  };
  const Kind* best = nullptr;
  for (auto [entry, end] = offers.equal_range(short_kernel_name(wanted.name)); entry != end; ++entry) {
    const Kind& offer = entry->second;
    if (could_be(wanted, offer) && (best == nullptr || distance(offer) < distance(*best))) best = &offer;
  }
  return best;
}

// Returns the share of the borrower's kernel time that got counters.
double match(const Kinds& wanted, const Offers& offers, Attribution& counters) {
  double total_ns = 0;
  double matched_ns = 0;
  for (const auto& [key, kind] : wanted) {
    total_ns += kind.time_ns;
    if (const Kind* offer = counterpart(kind, offers)) {
      counters.kinds[key] = {.counters = *offer->counters, .call_ns = offer->call_ns()};
      matched_ns += kind.time_ns;
    }
  }
  return total_ns > 0 ? matched_ns / total_ns : 0;
}

// Only if both found the same steps, as the time that the GPU is busy in one shows.
std::optional<double> truer_step_ms(const Account& borrower, const Account& lender) {
  if (borrower.window.steps.empty() || lender.window.steps.empty()) return std::nullopt;
  const auto per_step = [](const Account& p, double ns) { return ns / static_cast<double>(p.window.steps.size()); };
  const auto busy_ns = [&](const Account& p) { return per_step(p, static_cast<double>(p.sweep.busy_ns())); };
  const double step_ns = per_step(lender, lender.length_ns());
  const bool same_steps = std::abs(busy_ns(lender) - busy_ns(borrower)) <= kStepTolerance * busy_ns(borrower);
  const bool shorter = step_ns < per_step(borrower, borrower.length_ns());
  return same_steps && shorter ? std::optional(step_ns / kMillisecond) : std::nullopt;
}

// The lenders in other inputs, the likeliest first.
std::vector<std::size_t> candidates_for(const Account& borrower, std::span<const Account> accounts,
                                        const std::vector<Offers>& offers) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    if (!offers[i].empty() && &accounts[i].timeline.recording() != &borrower.timeline.recording()) found.push_back(i);
  }
  const Gpu& own = borrower.timeline.gpu();
  const auto unlikeness = [&](std::size_t i) {
    const Gpu& gpu = accounts[i].timeline.gpu();
    return std::pair(gpu.rank != own.rank, gpu.device.index != own.device.index);
  };
  std::stable_sort(found.begin(), found.end(), [&](auto a, auto b) { return unlikeness(a) < unlikeness(b); });
  return found;
}

bool same_model(const Account& a, const Account& b) {
  return a.peaks.spec == nullptr || b.peaks.spec == nullptr || a.peaks.spec == b.peaks.spec;
}

Warnings warnings_of(const Account& lender, double shared) {
  const std::string& path = lender.timeline.recording().path;
  Warnings warnings = lender.attribution.warnings;
  if (shared < kNearlyAll) {
    warnings.add(WarningId::missing_counters, "{} has no counters for {} of the traced kernel time.", path,
                 format_percent(1 - shared));
  }
  if (const auto& others = lender.attribution.others; others && others->share > 1 - kNearlyAll) {
    warnings.add(WarningId::shared_gpu,
                 "Another process held the GPU for {} of {}; report that file alone to see the cost.",
                 format_percent(others->share), path);
  }
  return warnings;
}

void borrow(std::size_t borrower, std::span<const Account> accounts, const std::vector<Offers>& offers, Loans& loans) {
  const Account& own = accounts[borrower];
  const std::vector<std::size_t> candidates = candidates_for(own, accounts, offers);
  if (candidates.empty()) return;
  const Kinds wanted = kinds_of(own);
  for (const std::size_t lender : candidates) {
    Loan loan{borrower, lender};
    const double shared = same_model(own, accounts[lender]) ? match(wanted, offers[lender], loan.counters) : 0;
    if (shared < kLeastShared) continue;
    loan.counters.warnings = warnings_of(accounts[lender], shared);
    loan.step_ms = truer_step_ms(own, accounts[lender]);
    loans.made.push_back(std::move(loan));
    return;
  }
  const Account& other = accounts[candidates.front()];
  loans.warnings.add(
      WarningId::unlike_runs, "The counters in {} are of {}, so they are reported apart from the timeline.",
      other.timeline.recording().path, same_model(own, other) ? "other kernels" : "another model of GPU");
}

}  // namespace

Loans lend_counters(std::span<const Account> accounts) {
  std::vector<Offers> offers;
  offers.reserve(accounts.size());
  for (const Account& account : accounts) offers.push_back(accounts.size() > 1 ? offers_of(account) : Offers{});
  Loans loans;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    // A rank that `gpuwhy run` did not sample is another GPU, not another view of this one.
    const bool other_view = accounts[i].has_timeline() && accounts[i].timeline.recording().kind != SourceKind::run;
    if (other_view && offers[i].empty()) borrow(i, accounts, offers, loans);
  }
  return loans;
}

}  // namespace gpuwhy
