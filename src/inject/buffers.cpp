#include "inject/buffers.hpp"

#include <chrono>
#include <cstdlib>
#include <utility>

namespace gpuwhy::inject {
namespace {

using namespace std::chrono_literals;

// CUPTI returns a buffer only when all the work in it has finished, so small ones come back sooner.
constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
constexpr auto kLongestCall = 100ms;  // a launch waits while the GPU's queue is full
constexpr auto kLongestHold = 50ms;

}  // namespace

// Refusing a buffer can crash CUPTI before 12.9, so any limit is kept by ending the window instead. Buffers come from
// malloc, since a profiler that takes over unannounced may be handed one, and free it.
void Buffers::lend(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  std::unique_lock lock(mutex_);
  const auto singly = [this] { return switcher_ != std::thread::id(); };
  if (singly() && switcher_ != std::this_thread::get_id()) {
    changed_.notify_all();
    if (std::exchange(asked_, true) && holding_) {
      ++held_;
      changed_.wait_for(lock, kLongestHold, [this] { return !holding_; });
      --held_;
    }
  }
  *buffer = static_cast<std::uint8_t*>(std::calloc(kBufferBytes, 1));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = singly() ? 1 : 0;
  if (*buffer != nullptr) lent_.insert(*buffer);
}

bool Buffers::is_ours(std::uint8_t* buffer) const {
  const std::scoped_lock lock(mutex_);
  return lent_.contains(buffer);
}

void Buffers::take_back(std::uint8_t* buffer) {
  const std::scoped_lock lock(mutex_);
  if (lent_.erase(buffer) > 0) std::free(buffer);
}

std::size_t Buffers::lent_bytes() const {
  const std::scoped_lock lock(mutex_);
  return lent_.size() * kBufferBytes;
}

void Buffers::lend_singly() {
  const std::scoped_lock lock(mutex_);
  switcher_ = std::this_thread::get_id();
  asked_ = false;
}

void Buffers::hold_threads() {
  std::unique_lock lock(mutex_);
  holding_ = true;
  if (changed_.wait_for(lock, kLongestCall, [this] { return asked_; })) {
    changed_.wait_for(lock, kLongestCall, [this] { return held_ > 0; });
  }
  lock.unlock();
  std::this_thread::sleep_for(1ms);  // for the others
}

void Buffers::let_go() {
  const std::scoped_lock lock(mutex_);
  switcher_ = {};
  holding_ = false;
  changed_.notify_all();
}

}  // namespace gpuwhy::inject
