// What the host did between its launches. Time in which it waited for the GPU is left out, since a replay works that
// out anew.
#pragma once

#include <vector>

#include "analysis/plan/script.hpp"

namespace gpuwhy {

class HostClock {
 public:
  HostClock(const Account& account, const Window& window);

  // Puts the launches of one part of the window in the host's order, and fills in what each cost the host.
  void order_and_time(std::vector<Launch>& launches, Interval part) const;

 private:
  enum class Kind : std::uint8_t { other, copy, allocate, free, synchronize };

  Nanoseconds issued_at(const Launch& launch) const;
  void share_out(Interval time, Nanoseconds gpu_done, Launch& before, Launch& next) const;
  Pause longest_pause(Interval time, const Launch& next) const;
  bool is_dispatching(Interval time, const Launch& next) const;
  void name_absence(Interval time, Launch& next) const;

  const Account& account_;
  std::vector<const HostCall*> calls_;  // by their ends
  std::vector<Kind> kinds_;             // by NameId
  double usual_call_ns_ = 0;
};

}  // namespace gpuwhy
