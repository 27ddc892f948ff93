#include "cli/live/monitor.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "capture/clock.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kMostRoundsKept = 64;  // for a reader that has fallen behind
constexpr std::size_t kMostWarnings = 64;

}  // namespace

Monitor::Monitor(LiveSource source, Nanoseconds interval, Observer observer)
    : patience_(2 * interval + 2 * kSecond),
      observer_(std::move(observer)),
      node_(std::move(source.node)),
      round_ended_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) {
  for (const LiveGpu& gpu : node_.gpus) {
    gpus_.push_back({GpuTracker(gpu, static_cast<double>(patience_) / kSecond), steady_time()});
  }
  source.start(workers_, {[this](std::size_t index, const GpuSample& sample) { add(index, sample); },
                          [this](const Warning& warning) { warn(warning); }});
}

NodeStatus Monitor::status() const {
  const std::scoped_lock lock(mutex_);
  return snapshot();
}

std::optional<NodeStatus> Monitor::take_round() {
  const std::scoped_lock lock(mutex_);
  if (eventfd_t one = 0; eventfd_read(round_ended_.get(), &one) != 0) return std::nullopt;
  NodeStatus round = std::move(rounds_.front());
  rounds_.pop_front();
  return round;
}

void Monitor::add(std::size_t index, const GpuSample& sample) {
  if (observer_) observer_(index, sample);
  const std::scoped_lock lock(mutex_);
  Followed& gpu = gpus_[index];
  if (gpu.in_round && !first_round_) end_round();  // another GPU is late
  gpu.tracker.add(sample, wall_time());
  gpu.last_heard = steady_time();
  gpu.in_round = true;
  const auto done = [this](const Followed& other) { return other.in_round || silent(other); };
  if (std::ranges::all_of(gpus_, done)) end_round();
}

void Monitor::warn(const Warning& warning) {
  const std::scoped_lock lock(mutex_);
  if (node_.warnings.size() < kMostWarnings) node_.warnings.add(warning);
}

bool Monitor::silent(const Followed& gpu) const { return steady_time() - gpu.last_heard >= patience_; }

NodeStatus Monitor::snapshot() const {
  NodeStatus status{node_.unopened_gpus, node_.driver_version, node_.replayed_path, {}, node_.warnings};
  for (const Followed& gpu : gpus_) status.gpus.push_back(gpu.tracker.status(silent(gpu)));
  return status;
}

void Monitor::end_round() {
  for (Followed& gpu : gpus_) gpu.in_round = false;
  first_round_ = false;
  rounds_.push_back(snapshot());
  if (rounds_.size() > kMostRoundsKept) {
    rounds_.pop_front();
  } else {
    eventfd_write(round_ended_.get(), 1);
  }
}

}  // namespace gpuwhy
