#pragma once

#include <atomic>
#include <mutex>

#include "inject/labels/launch_watch.hpp"
#include "inject/labels/native_stacks.hpp"
#include "inject/labels/python_agent.hpp"

namespace gpuwhy::inject {

// Notes where in the program calls into CUDA come from: while it is ordered to, and whenever a CUDA graph is being
// captured. That slows the host, so it has an allowance of time, and stops when that is spent.
class Labeller {
 public:
  // Null if this process is not to be labelled, or cannot be. It is never destroyed.
  // `can_make_way` says that `make_way` will be called before the program's own profiler needs CUPTI's subscription.
  static Labeller* attach(const CuptiApi& cupti, bool can_make_way);

  // Call these two from a thread that blocks signals.
  void obey(record::Order order);
  void tick();
  // Stops for good. Any thread may call it.
  void make_way();
  // For the child of a fork.
  void abandon();

 private:
  explicit Labeller(const CuptiApi& cupti);
  void on_call(const LaunchWatch::Call& call);
  void on_capture(bool begins);
  bool labelling() const { return !stopped_ && !spent_ && (order_ == record::Order::label || captures_ > 0); }
  void spend(Nanoseconds time);
  // Switches each source as the state asks.
  void apply();

  LaunchWatch watch_;
  std::optional<PythonAgent> python_;
  NativeStacks native_;
  std::timed_mutex switching_;
  std::atomic<record::Order> order_ = record::Order::rest;
  std::atomic<int> captures_ = 0;  // under way
  std::atomic<std::uint32_t> capture_ = 0;
  std::atomic<Nanoseconds> allowance_;
  std::atomic<std::uint64_t> idle_operators_ = 0;  // since the last call into CUDA
  std::atomic<bool> stopped_ = false, spent_ = false;
};

}  // namespace gpuwhy::inject
