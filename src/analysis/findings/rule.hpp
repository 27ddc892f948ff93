// A rule is a pure function from an account, and the time that earlier rules left, to a proposal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/account/account.hpp"
#include "analysis/findings/catalogue.hpp"
#include "analysis/findings/finding.hpp"

namespace gpuwhy {

// The ledger, less what earlier rules claimed.
struct Unclaimed {
  Ledger idle;
  std::vector<Ledger> works;

  // How long that work would still run.
  double left_ns(Index work) const {
    return static_cast<double>(works[work].total() - works[work][Line::other_process]);
  }
};

Unclaimed all_time_of(const Account& account);

// Time that an action would win back, with the ends of its range.
struct Gain {
  double ns = 0;
  double low_ns = 0;
  double high_ns = 0;

  Gain& operator+=(const Gain& other);
  Gain operator*(double factor) const { return {ns * factor, low_ns * factor, high_ns * factor}; }
};

// An estimate of `ns`, whose range ends at `most_ns` at the latest.
Gain about(Spread spread, double ns, double most_ns = kAllOfIt);
// From `before_ns` down to an estimate of `after_ns`.
Gain down_to(Spread spread, double before_ns, double after_ns);
// The same where only a kernel's name suggests how much faster it could be.
Gain guessed(double before_ns, double speedup);

struct Claim {
  Index work = kNone;  // kNone claims idle time
  Line line{};         // drawn from first; a work's other lines follow, never `useful`
  Action action;
  Gain gain;
};

// The rule writes the finding's summary and makes claims. The rest comes from the claims: the saving, the kernels and
// their sites. The largest claim gives the action and the example, unless the rule names its own.
struct Proposal {
  Finding finding;
  std::vector<Claim> claims;
  const Work* example = nullptr;  // for `where`
  // For idle time, which no work explains: the sites at which it is spent, with the one for `where` first.
  std::vector<std::pair<Index, double>> sites_ns;

  void claim(Index work, Line line, const Action& action, const Gain& gain);
  // Claims with the action's own spread: that a work gets from `before_ns` down to `after_ns`, or that about `ns` goes.
  void shorten(Index work, Line line, const Action& action, double before_ns, double after_ns);
  void remove(Index work, Line line, const Action& action, double ns, double most_ns = kAllOfIt);

  double claimed_ns() const;
  // The largest claim on a work, or else on idle time. There must be a claim.
  const Claim& main() const;
};

using Rule = std::optional<Proposal>(const Account& account, const Unclaimed& unclaimed);
namespace rules {
#define GPUWHY_RULE(id) Rule id;
GPUWHY_KERNEL_CAUSES(GPUWHY_RULE)
}  // namespace rules

bool in_optimizer(const Account& account, const Work& work);

// "aten::mm [16384,768]x[768,50257]", or the main kernel's short name.
std::string label_of(const Account& account, const Work& work);
// "37 ms per step", or "37 ms" without steps.
std::string time_per_step(const Account& account, double ns);
std::string bytes_per_step(const Account& account, double bytes);
std::string count_per_step(const Account& account, double count, std::string_view noun);
// The time that the claimed works take, whatever is claimed of it.
double claimed_works_ns(const Account& account, const Proposal& proposal);

// Faster kernels shorten a step only until the host's launches limit it.
// Lowers the claims of a fix that keeps every launch to what the host's pace leaves to gain, and says so.
void limit_to_host_pace(const Account& account, Proposal& proposal);

}  // namespace gpuwhy
