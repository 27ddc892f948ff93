// Queries that boards and MIG instances share.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "capture/nvidia/nvml/api.hpp"
#include "model/reading.hpp"

namespace gpuwhy {

// Calls a function whose last parameter receives one number.
template <typename Number, typename Call, typename... Arguments>
std::optional<double> query(const Call& call, Arguments... arguments) {
  Number value{};
  if (call(arguments..., &value) != NVML_SUCCESS) return std::nullopt;
  return static_cast<double>(value);
}

// The same for a text of at most `kBytes`. Empty where the query fails.
template <unsigned kBytes>
std::string query_text(const auto& call, auto... arguments) {
  std::array<char, kBytes + 1> text{};
  return call(arguments..., text.data(), kBytes) == NVML_SUCCESS ? text.data() : "";
}

inline std::string read_name(nvmlDevice_t device) {
  return query_text<NVML_DEVICE_NAME_V2_BUFFER_SIZE>(nvml_api().name, device);
}

inline std::string read_uuid(nvmlDevice_t device) {
  return query_text<NVML_DEVICE_UUID_V2_BUFFER_SIZE>(nvml_api().uuid, device);
}

// The older call counts the driver's own reserve as used, so it is only the fallback.
inline void read_memory(nvmlDevice_t device, Reading& reading) {
  const auto store = [&](const auto& memory) {
    reading[Metric::memory_used_bytes] = static_cast<double>(memory.used);
    reading[Metric::memory_total_bytes] = static_cast<double>(memory.total);
  };
  if (nvmlMemory_v2_t memory{nvmlMemory_v2, 0, 0, 0, 0}; nvml_api().memory(device, &memory) == NVML_SUCCESS) {
    store(memory);
  } else if (nvmlMemory_t old{}; nvml_api().old_memory(device, &old) == NVML_SUCCESS) {
    store(old);
  }
}

}  // namespace gpuwhy
