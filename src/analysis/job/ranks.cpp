#include "analysis/job/ranks.hpp"

#include <algorithm>
#include <map>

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

std::string name_of_rank(std::span<const Account> accounts, std::size_t i) {
  const Gpu& gpu = accounts[i].timeline.gpu();
  return gpu.rank ? fmt::format("rank {}", *gpu.rank) : fmt::format("GPU {}", gpu.device.index.value_or(i));
}

// The accounts that collectives tie into one job.
std::vector<std::size_t> tied_ranks(std::span<const Account> accounts) {
  std::vector<std::size_t> tied;
  std::map<int, const Recording*> numbers;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    if (accounts[i].sweep.collective_ns == 0 || is_fragment(accounts[i])) continue;
    // The same rank in two inputs means two runs, not one job.
    const Recording* recording = &accounts[i].timeline.recording();
    const std::optional<int> rank = accounts[i].timeline.gpu().rank;
    if (rank && numbers.try_emplace(*rank, recording).first->second != recording) return {};
    tied.push_back(i);
  }
  return tied;
}

// Where nearly all calls were matched, they show whether a rank's longer time in collectives is waiting at all.
bool is_transfer(const Account& account, double lead_ns) {
  constexpr double kNearlyAll = 0.9;
  const Traffic& traffic = account.traffic;
  return traffic.matched_ns() > kNearlyAll * traffic.sum(&Exchange::exposed_ns) &&
         traffic.sum(&Exchange::wait_ns) < kLeastExplained * lead_ns;
}

Ranks find_straggler(std::span<const Account> accounts, std::vector<std::size_t> tied) {
  const bool all_have_steps =
      std::ranges::none_of(tied, [&](std::size_t i) { return accounts[i].window.steps.empty(); });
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

  // Waits that compute hides still put off the later calls, whose transfer is then exposed.
  const auto working_ns = [&](std::size_t i) {
    return (accounts[i].length_ns() - static_cast<double>(accounts[i].sweep.in(Lane::communication))) / units(i);
  };
  const bool works_longer = working_ns(slow) - working_ns(typical) >= kLeastExplained * lead;
  if (!works_longer && is_transfer(accounts[typical], exposed_lead)) return {.typical = typical};
  const std::string cause = cause_of(accounts[slow], accounts[typical], units(typical) / units(slow));
  return {slow, typical, {.wait = Wait{name_of_rank(accounts, slow), cause, lead * units(typical)}}};
}

Ranks ranks_of_pipeline(std::span<const Account> accounts, const std::vector<std::size_t>& tied,
                        const Pipeline& pipeline) {
  const std::size_t busiest = tied[pipeline.busiest];
  return {pipeline.uneven >= kLeastWait ? std::optional(busiest) : std::nullopt,
          tied[pipeline.typical],
          {.pipeline = pipeline, .busiest_stage = name_of_rank(accounts, busiest)}};
}

Participant participant(Account& account) {
  return {account.timeline, account.window, account.sweep, account.peaks.spec, account.traffic};
}

double share_of(const Account& account, double ns) { return ns / std::max(account.length_ns(), 1.0); }

// Their mean share. Too little of it is chance, and then counts as any other wait.
double settle_expert_wait(std::span<Account> accounts, const std::vector<std::size_t>& tied) {
  double mean = 0;
  for (const std::size_t i : tied) {
    mean += share_of(accounts[i], accounts[i].traffic.wait_ns(WaitCause::experts)) / static_cast<double>(tied.size());
  }
  if (mean >= kLeastWait) return mean;
  for (const std::size_t i : tied) {
    for (Exchange& call : accounts[i].traffic.calls) {
      if (call.cause == WaitCause::experts) call.cause = WaitCause::late_rank;
    }
  }
  return 0;
}

}  // namespace

Ranks compare_ranks(std::span<Account> accounts) {
  const std::vector<std::size_t> tied = tied_ranks(accounts);
  std::vector<Participant> together;
  for (std::size_t i = 0; i < accounts.size(); ++i) {
    const Participant rank = participant(accounts[i]);
    if (std::ranges::binary_search(tied, i)) {
      together.push_back(rank);
    } else if (rank.sweep.collective_ns > 0) {
      measure_traffic({&rank, 1});
    }
  }
  measure_traffic(together);
  if (tied.size() < 2) return {};

  const std::optional<Pipeline> pipeline = find_pipeline(together);
  Ranks ranks = pipeline ? ranks_of_pipeline(accounts, tied, *pipeline) : find_straggler(accounts, tied);
  // The rest of the job waits for the ranks behind a slow link, so one of those speaks for it.
  const auto slowed = [&](std::size_t i) { return share_of(accounts[i], accounts[i].traffic.sum(&Exchange::slow_ns)); };
  const std::size_t slowest = std::ranges::max(tied, {}, slowed);
  if (!ranks.straggler && slowed(slowest) >= std::max(kLeastWait, 2 * slowed(ranks.typical.value_or(slowest)))) {
    ranks.typical = slowest;
  }
  ranks.peers.expert_wait = settle_expert_wait(accounts, tied);
  return ranks;
}

}  // namespace gpuwhy
