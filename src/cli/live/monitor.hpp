#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "analysis/load/gpu_tracker.hpp"
#include "base/descriptor.hpp"
#include "capture/live/source.hpp"

namespace gpuwhy {

// Runs a source and keeps the node's status up to date. No member waits for the driver.
class Monitor {
 public:
  // Sees every sample, on the source's threads, one call at a time.
  using Observer = std::function<void(std::size_t gpu, const GpuSample&)>;

  Monitor(LiveSource source, Nanoseconds interval, Observer observer = {});

  NodeStatus status() const;

  // A round ends when every GPU that still answers has been sampled once more. Only the first waits for a late GPU.
  int round_descriptor() const { return round_ended_.get(); }  // readable while `take_round` has one
  std::optional<NodeStatus> take_round();                      // the oldest that was not taken yet
  // A GPU whose last sample is older is silent.
  Nanoseconds patience() const { return patience_; }

 private:
  struct Followed {
    GpuTracker tracker;
    Nanoseconds last_heard = 0;
    bool in_round = false;
  };

  void add(std::size_t index, const GpuSample& sample);
  void warn(const Warning& warning);
  bool silent(const Followed& gpu) const;
  NodeStatus snapshot() const;
  void end_round();

  Nanoseconds patience_;
  Observer observer_;
  mutable std::mutex mutex_;
  LiveNode node_;
  std::vector<Followed> gpus_;
  std::deque<NodeStatus> rounds_;
  bool first_round_ = true;
  Descriptor round_ended_;
  Workers workers_;  // last, so that they stop first
};

}  // namespace gpuwhy
