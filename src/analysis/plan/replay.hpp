// The time that a script takes: the host issues each launch when it gets to it, and the GPU runs it when it is free.
#pragma once

#include <span>
#include <vector>

#include "analysis/plan/script.hpp"

namespace gpuwhy {

// What a change does to one launch, as multiples of its times.
struct Edit {
  double gpu = 1;
  double gap = 1;
  Chores host{{1, 1, 1, 1, 1, 1, 1}};
  bool unawaited = false;

  void remove() {
    gpu = gap = host[Chore::launching] = 0;
    unawaited = true;
  }
};

struct Edits {
  std::vector<Edit> of;  // each launch; empty for none
  double least_ns = 0;   // that the script then takes, for work that moved beside it
  bool narrows = false;  // it changes the width of the data, and so helps whatever else is done to a kernel
};

// Several changes at once. Where two shorten the same time, the better one counts, since they remove the same waste.
Edits together(std::span<const Edits* const> changes);

// One lap of a loop over the script. `pace` multiplies the time that the host takes to launch.
double replay(const Script& script, const Edits& edits, double pace);

// The pace at which the script takes `length_ns`, or the one nearest to `usual` where the host makes no difference.
double pace_for(const Script& script, double length_ns, double usual);

}  // namespace gpuwhy
