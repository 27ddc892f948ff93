#include "analysis/findings/rule.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

double steps_in(const Account& account) { return std::max<double>(account.window.steps.size(), 1); }
const char* suffix(const Account& account) { return account.window.steps.empty() ? "" : " per step"; }

}  // namespace

Unclaimed all_time_of(const Account& account) {
  Unclaimed unclaimed{.idle = account.idle};
  for (const Work& work : account.works()) unclaimed.works.push_back(work.ledger);
  return unclaimed;
}

Gain& Gain::operator+=(const Gain& other) {
  ns += other.ns;
  low_ns += other.low_ns;
  high_ns += other.high_ns;
  return *this;
}

Gain about(Spread spread, double ns, double most_ns) {
  return {ns, spread.low * ns, std::min(spread.high * ns, most_ns)};
}

Gain down_to(Spread spread, double before_ns, double after_ns) {
  if (before_ns <= after_ns) return {};
  Gain gain = about(spread, before_ns - after_ns, before_ns - kTimeAfterFix.low * after_ns);
  gain.low_ns = std::clamp(before_ns - kTimeAfterFix.high * after_ns, 0.0, gain.low_ns);
  return gain;
}

Gain guessed(double before_ns, double speedup) {
  const auto at = [&](double power) { return before_ns * (1 - 1 / std::pow(speedup, power)); };
  return {at(1), at(kGuessedSpeedupPower.low), at(kGuessedSpeedupPower.high)};
}

void Proposal::claim(Index work, Line line, const Action& action, const Gain& gain) {
  if (gain.ns > 0) claims.push_back({work, line, action, gain});
}

void Proposal::shorten(Index work, Line line, const Action& action, double before_ns, double after_ns) {
  claim(work, line, action, down_to(spread_of(action), before_ns, after_ns));
}

void Proposal::remove(Index work, Line line, const Action& action, double ns, double most_ns) {
  claim(work, line, action, about(spread_of(action), ns, most_ns));
}

double Proposal::claimed_ns() const {
  double ns = 0;
  for (const Claim& each : claims) ns += each.gain.ns;
  return ns;
}

const Claim& Proposal::main() const {
  return *std::ranges::max_element(claims, [](const Claim& a, const Claim& b) {
    return std::pair(a.work != kNone, a.gain.ns) < std::pair(b.work != kNone, b.gain.ns);
  });
}

bool in_optimizer(const Account& account, const Work& work) {
  const Timeline& timeline = account.timeline;
  return work.category == Category::optimizer || pytorch::is_adam_update(timeline.name(work.parts[0].name)) ||
         timeline.site_of(work.range).pass == Pass::optimizer;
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
