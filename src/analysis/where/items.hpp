// The pieces that every view of where the time went is summed from.
#pragma once

#include "analysis/account/account.hpp"
#include "analysis/where/where.hpp"

namespace gpuwhy {

// What one site spent on one kind of work, or on waiting.
struct Item {
  Index site = kNone;
  Pass pass = Pass::unknown;
  const Work* work = nullptr;  // null for idle time
  Spent spent;
};

std::vector<Item> items_of(const Account& account);

// A share of a work's calls, which took that long.
Spent spent_on(const Work& work, double share, double time_ns, Pass pass, const Peaks& peaks);
// What is left of a gap once the tracer's overhead, and other processes' time, are taken out.
class IdleScale {
 public:
  explicit IdleScale(const Account& account);
  double operator()(const Gap& gap) const { return gap.line() == Line::host_stall ? stalls_ : gaps_; }

 private:
  double stalls_ = 0, gaps_ = 0;
};

// Its operator, or else its main kernel's short name.
std::string name_of(const Work& work, const Timeline& timeline);

}  // namespace gpuwhy
