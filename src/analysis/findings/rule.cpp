#include "analysis/findings/rule.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

double steps_in(const Account& account) { return std::max<double>(account.window.steps.size(), 1); }
const char* suffix(const Account& account) { return account.window.steps.empty() ? "" : " per step"; }

}  // namespace

Saving& Saving::operator+=(const Saving& other) {
  ns += other.ns;
  low_ns += other.low_ns;
  high_ns += other.high_ns;
  return *this;
}

Saving down_to(double before_ns, double after_ns) {
  const double ns = before_ns - after_ns;
  if (ns <= 0) return {};
  return {ns, std::clamp(before_ns - 1.4 * after_ns, 0.0, 0.9 * ns), std::min(before_ns - 0.8 * after_ns, 1.5 * ns)};
}

Saving guessed(double before_ns, double speedup) {
  const auto at = [&](double times) { return before_ns * (1 - 1 / times); };
  return {at(speedup), at(std::sqrt(speedup)), at(std::pow(speedup, 1.5))};
}

void Proposal::claim(Index work, Line line, const Saving& saving) {
  if (saving.ns > 0) claims.push_back({work, line, saving});
}

double Proposal::claimed_ns() const {
  double ns = 0;
  for (const Claim& each : claims) ns += each.saving.ns;
  return ns;
}

Index Proposal::main_work() const {
  const Claim* main = nullptr;
  for (const Claim& candidate : claims) {
    if (candidate.work != kNone && (main == nullptr || candidate.saving.ns > main->saving.ns)) main = &candidate;
  }
  return main == nullptr ? kNone : main->work;
}

bool in_optimizer(const Account& account, const Work& work) {
  const Timeline& timeline = account.timeline;
  const auto is_step = [&](const HostRange& range) { return timeline.name(range.name).starts_with("Optimizer."); };
  // Without operators, the update of Adam and its relatives is the one sure sign.
  return work.category == Category::optimizer || contains(timeline.name(work.parts[0].name), "addcdiv") ||
         enclosing(timeline.host(), work.range, is_step) != kNone;
}

std::string label_of(const Account& account, const Work& work) {
  if (work.has_shapes()) return fmt::format("{} {}", account.timeline.name(work.op), work.cost.shapes);
  return short_kernel_name(account.timeline.name(work.parts[0].name));
}

std::string time_per_step(const Account& account, double ns) {
  return format_duration(ns / steps_in(account)) + suffix(account);
}

std::string bytes_per_step(const Account& account, double bytes) {
  return format_bytes(bytes / steps_in(account)) + suffix(account);
}

std::string count_per_step(const Account& account, double count, std::string_view noun) {
  return format_count(std::max<std::int64_t>(std::llround(count / steps_in(account)), 1), noun) + suffix(account);
}

double claimed_works_ns(const Account& account, const Proposal& proposal) {
  double total = 0;
  for (const Claim& claim : proposal.claims) total += claim.work == kNone ? 0 : account.works()[claim.work].own_ns();
  return total;
}

}  // namespace gpuwhy
