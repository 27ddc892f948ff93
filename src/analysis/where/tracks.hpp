// Everything that happened in a GPU's window, for a timeline viewer.
#pragma once

#include <string>
#include <vector>

#include "model/site.hpp"

namespace gpuwhy {

struct Account;

struct Tracks {
  struct Task {  // what events have in common
    std::string name, op, shapes;
    std::string_view category;
    std::optional<double> flops, bytes;  // of one call of the operator
    std::optional<double> tflops, gbps;  // over all its calls
  };
  struct Event {
    Interval time;
    std::uint32_t stream = 0;
    Index task = kNone;
    Index site = kNone;
  };
  struct Idle {
    Interval time;
    Index site = kNone;
  };
  struct Range {
    Interval time;
    std::uint32_t thread = 0;
    std::string name;
  };

  std::vector<Task> tasks;
  std::vector<Site> sites;
  std::vector<Event> events;
  std::vector<Idle> idle;     // the gaps that are long enough to see
  std::vector<Range> ranges;  // that the program marked on the host
};

Tracks tracks_in(const Account& account);

}  // namespace gpuwhy
