// A rule is a pure function from an account, and the time that earlier rules left, to a proposal.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/account/account.hpp"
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

struct Saving {
  double ns = 0;
  double low_ns = 0;
  double high_ns = 0;

  Saving& operator+=(const Saving& other);
  Saving operator*(double factor) const { return {ns * factor, low_ns * factor, high_ns * factor}; }
};

// From `before_ns` down to an estimate of `after_ns`, with that estimate's usual error.
Saving down_to(double before_ns, double after_ns);
// The same where only a kernel's name suggests how much faster it could be.
Saving guessed(double before_ns, double speedup);

struct Claim {
  Index work = kNone;  // kNone claims idle time
  Line line{};         // drawn from first; a work's other lines follow, never `useful`
  Saving saving;
};

// The rule writes the summary and the fix. Its id, savings, kernels and evidence come from the claims, as do `where`
// and `source` unless it sets them.
struct Proposal {
  Finding finding;
  std::vector<Claim> claims;

  void claim(Index work, Line line, const Saving& saving);
  double claimed_ns() const;
  // The work with the largest claim; kNone if there is none.
  Index main_work() const;
};

using Rule = std::optional<Proposal>(const Account& account, const Unclaimed& unclaimed);

bool in_optimizer(const Account& account, const Work& work);

// "aten::mm [16384,768]x[768,50257]", or the main kernel's short name.
std::string label_of(const Account& account, const Work& work);
// "37 ms per step", or "37 ms" without steps.
std::string time_per_step(const Account& account, double ns);
std::string bytes_per_step(const Account& account, double bytes);
std::string count_per_step(const Account& account, double count, std::string_view noun);
// The time that the claimed works take, whatever is claimed of it.
double claimed_works_ns(const Account& account, const Proposal& proposal);

}  // namespace gpuwhy
