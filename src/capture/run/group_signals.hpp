#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/descriptor.hpp"

namespace gpuwhy::run {

// Tells a signal that was sent to the whole process group, and so has reached the program already, from one that was
// sent to gpuwhy alone. The kernel does not say which it was, so an idle `cat` waits in the group with every signal
// blocked, and /proc shows which are pending for it.
class GroupSignals {
 public:
  GroupSignals() { spawn(); }
  ~GroupSignals();
  GroupSignals(const GroupSignals&) = delete;
  GroupSignals& operator=(const GroupSignals&) = delete;

  // Takes up to 50 ms, since schedulers signal a job's processes one after another.
  bool got(int signal);

 private:
  void spawn();
  void collect();

  pid_t pid_ = 0;
  Descriptor input_;        // closing it ends the `cat`, should gpuwhy be killed
  std::uint64_t seen_ = 0;  // signals that it got and that nobody has asked about
};

}  // namespace gpuwhy::run
