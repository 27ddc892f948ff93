#include "analysis/job/ranks.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"

namespace gpuwhy {
namespace {

constexpr double kLeastLead = 0.1;       // of the typical rank's time in collectives
constexpr double kLeastWait = 0.03;      // of its window
constexpr double kLeastExplained = 0.5;  // of the lead, by what the slow rank itself does

double steps_of(const Account& account) { return std::max<double>(account.window.steps.size(), 1); }

// A trace that was cut off before any whole step holds less of the job than the other ranks do.
bool is_fragment(const Account& account) { return account.timeline.gpu().cut_off && account.window.steps.empty(); }

// What the slow rank spends longer on than the typical one.
std::string cause_of(const Account& slow, const Account& typical, double scale) {
  const auto more = [&](auto&& amount) {
    return static_cast<double>(amount(slow)) * scale - static_cast<double>(amount(typical));
  };
  const std::pair<double, const char*> causes[] = {
      {more([](const Account& p) { return p.sweep.in(Lane::compute); }), "in kernels"},
      {more([](const Account& p) { return p.sweep.in(Lane::transfer); }), "in copies"},
      {more([](const Account& p) { return p.idle.total(); }), "waiting for its host"},
  };
  const auto* largest = std::ranges::max_element(causes);
  if (largest->first <= 0) return "arrives last";
  return fmt::format("spends {} longer {}", format_duration(largest->first / steps_of(typical)), largest->second);
}

}  // namespace

Ranks compare_ranks(std::span<const Account> accounts) {
  std::vector<std::size_t> tied;
  std::set<int> numbers;
  bool all_have_steps = true;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    if (accounts[i].sweep.collective_ns == 0 || is_fragment(accounts[i])) continue;
    // The same rank twice means two runs, not one job.
    if (const auto rank = accounts[i].timeline.gpu().rank; rank && !numbers.insert(*rank).second) return {};
    all_have_steps = all_have_steps && !accounts[i].window.steps.empty();
    tied.push_back(i);
  }
  if (tied.size() < 2) return {};

  const auto units = [&](std::size_t i) { return all_have_steps ? steps_of(accounts[i]) : 1; };
  const auto collective_ns = [&](std::size_t i) {
    return static_cast<double>(accounts[i].sweep.collective_ns) / units(i);
  };
  std::ranges::stable_sort(tied, [&](std::size_t a, std::size_t b) { return collective_ns(a) < collective_ns(b); });
  const std::size_t slow = tied[0];
  const std::size_t typical = tied[tied.size() / 2];
  const double lead = collective_ns(typical) - collective_ns(slow);
  const double exposed_lead =
      std::min(lead * units(typical), static_cast<double>(accounts[typical].sweep.in(Lane::communication)));
  if (lead < kLeastLead * collective_ns(typical) || exposed_lead < kLeastWait * accounts[typical].length_ns()) {
    return {.typical = typical};
  }

  // In one step, a rank that merely began last is waited for too. Then its own time in collectives is the true one.
  const auto own_ns = [&](std::size_t i) { return accounts[i].length_ns() / units(i) - collective_ns(i); };
  const bool one_step = all_have_steps && units(typical) == 1;
  if (one_step && own_ns(slow) - own_ns(typical) < kLeastExplained * lead) return {.typical = slow};

  const Gpu& gpu = accounts[slow].timeline.gpu();
  const std::string name =
      gpu.rank ? fmt::format("rank {}", *gpu.rank) : fmt::format("GPU {}", gpu.device.index.value_or(slow));
  const std::string cause = cause_of(accounts[slow], accounts[typical], units(typical) / units(slow));
  return {slow, typical, Wait{name, cause, lead * units(typical)}};
}

}  // namespace gpuwhy
