#include "capture/nvidia/nvml/api.hpp"

#include <array>

namespace gpuwhy {

std::string NvmlApi::describe(nvmlReturn_t result) const {
  auto* const error_string = library.find<decltype(nvmlErrorString)>("nvmlErrorString");
  return error_string != nullptr ? error_string(result) : "NVML error " + std::to_string(result);
}

std::string NvmlApi::name_of(nvmlDevice_t device) const {
  std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE + 1> text{};
  return name(device, text.data(), NVML_DEVICE_NAME_V2_BUFFER_SIZE) == NVML_SUCCESS ? text.data() : "";
}

std::string NvmlApi::uuid_of(nvmlDevice_t device) const {
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1> text{};
  return uuid(device, text.data(), NVML_DEVICE_UUID_V2_BUFFER_SIZE) == NVML_SUCCESS ? text.data() : "";
}

const NvmlApi& nvml_api() {
  static const NvmlApi* const api = new NvmlApi;
  return *api;
}

}  // namespace gpuwhy
