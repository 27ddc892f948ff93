// What the main thread of `top` and `serve` waits for.
#pragma once

#include <variant>

#include "cli/live/monitor.hpp"

namespace gpuwhy {

struct Stop {};      // SIGINT, SIGTERM, SIGHUP or SIGQUIT
struct Suspend {};   // SIGTSTP
struct Redraw {};    // SIGWINCH or SIGCONT
struct Keypress {};  // standard input is readable
using LiveEvent = std::variant<NodeStatus, Stop, Suspend, Redraw, Keypress>;

// Handles those signals for the rest of the process's life, so there is at most one.
class LiveEvents {
 public:
  // Only an `interactive` one reports Suspend, Redraw and Keypress.
  LiveEvents(Monitor& monitor, bool interactive);

  // A status comes with each round, and also when every GPU has fallen silent.
  LiveEvent next();

 private:
  Monitor& monitor_;
  bool interactive_;
  Pipe signals_{O_NONBLOCK};
  Nanoseconds last_status_;
};

}  // namespace gpuwhy
