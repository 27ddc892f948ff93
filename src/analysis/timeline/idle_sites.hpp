// Where the host was while the GPU had nothing to do.
#pragma once

#include "analysis/timeline/open_ranges.hpp"
#include "analysis/timeline/sweep.hpp"

namespace gpuwhy {

class IdleSites {
 public:
  struct Share {
    Index site = kNone;  // kNone where it is not known
    Pass pass = Pass::unknown;
    double ns = 0;
  };

  explicit IdleSites(const Timeline& timeline);

  // They add up to the gap, and a site may come more than once.
  std::vector<Share> of(const Gap& gap) const;
  Index main_site(const Gap& gap) const;

 private:
  std::vector<Index> seen_during(Interval time, std::uint32_t thread) const;

  const Timeline& timeline_;
  std::optional<OpenRanges> stacks_;  // of a trace that has them
};

}  // namespace gpuwhy
