// The ends of the ranges that the program names.
#pragma once

#include <pthread.h>

#include "capture/clock.hpp"
#include "inject/outbox.hpp"

namespace gpuwhy::inject {

// In the key of a range that has an identity of its own, and so may end on any thread.
inline constexpr std::uint64_t kStartedRange = std::uint64_t{1} << 63;

// What CUPTI puts in its records.
inline std::uint32_t this_thread() { return static_cast<std::uint32_t>(pthread_self()); }

inline void mark(bool begins, std::uint64_t key, const char* name) {
  if (!outbox().is_open()) return;
  outbox().add(record::Mark{{wall_time()}, begins, 0, this_thread(), key}, name != nullptr ? name : "");
}

}  // namespace gpuwhy::inject
