#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "base/format.hpp"
#include "present/console.hpp"

namespace gpuwhy {

// A bar on stderr, drawn only on a terminal and only once the wait is long enough to notice. It leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
  }

  void show(double share) {
    constexpr std::size_t kWidth = 30;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_ || isatty(STDERR_FILENO) == 0) return;
    next_ = now + std::chrono::milliseconds(100);
    drawn_ = true;
    fmt::print(stderr, "\rreading |{}| {}\x1b[K", pad_right(bar(share, kWidth), kWidth), format_percent(share));
  }

 private:
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
  bool drawn_ = false;
};

}  // namespace gpuwhy
