#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "inject/cupti_api.hpp"

namespace gpuwhy::inject {

// Holds CUPTI's one subscription, and through it hears of calls into the driver on the threads that make them. The
// runtime's calls come here too, as the driver calls that they make.
class LaunchWatch {
 public:
  struct Call {
    std::uint32_t correlation = 0;
    const char* kernel = nullptr;  // null unless it launches one
    std::array<std::uint32_t, 3> grid{};
  };
  struct Listener {
    std::function<void(const Call&)> on_call;
    std::function<void(bool begins)> on_capture;  // of a CUDA graph; heard of at all times
  };

  LaunchWatch(const CuptiApi& cupti, Listener listener) : cupti_(cupti), listener_(std::move(listener)) {}

  bool subscribe();
  // One thread at a time may call these.
  void watch_calls(bool on);
  void unsubscribe();

 private:
  static void CUPTIAPI hear(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

  const CuptiApi& cupti_;
  Listener listener_;
  std::optional<CUpti_SubscriberHandle> subscription_;
  std::vector<CUpti_CallbackId> calls_;
  bool watching_ = false;
};

}  // namespace gpuwhy::inject
