#include "capture/nvidia/nvml/api.hpp"
#include "capture/nvidia/nvml/nvml.hpp"

namespace gpuwhy {

XidWatch::XidWatch(const NvmlGpu& gpu) {
  const NvmlApi& api = nvml_api();
  nvmlEventSet_t events = nullptr;
  if (api.create_events(&events) != NVML_SUCCESS) return;
  events_.reset(events, api.free_events);
  if (api.register_events(gpu.handle(), nvmlEventTypeXidCriticalError, events) != NVML_SUCCESS) events_.reset();
}

std::vector<int> XidWatch::drain() {
  constexpr std::size_t kMostAtOnce = 256;  // so that a storm of errors cannot hold up the caller
  std::vector<int> codes;
  nvmlEventData_t event{};
  while (events_ != nullptr && codes.size() < kMostAtOnce &&
         nvml_api().wait_for_event(events_.get(), &event, 0U) == NVML_SUCCESS) {
    codes.push_back(static_cast<int>(event.eventData));
  }
  return codes;
}

}  // namespace gpuwhy
