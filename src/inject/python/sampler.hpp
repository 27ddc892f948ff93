#pragma once

#include <atomic>
#include <map>

#include "inject/python/stacks.hpp"

namespace gpuwhy::inject {

// Notes, from a thread of its own and without the GIL, where the threads that use CUDA are.
class StackSampler {
 public:
  explicit StackSampler(PythonStacks& stacks) : stacks_(stacks) {}

  // Has the calling thread sampled for as long as it lives. Hold the label box's mutex.
  void watch_this_thread(Address state);
  // Call from a thread that blocks signals.
  void set_running(bool running);

 private:
  struct Watch;
  void sample_while(std::uint64_t turn) noexcept;

  PythonStacks& stacks_;
  std::map<std::uint32_t, Address> threads_;  // under the label box's mutex
  std::atomic<std::uint64_t> turn_ = 0;       // odd while it runs
};

}  // namespace gpuwhy::inject
