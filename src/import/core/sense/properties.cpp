#include "import/core/sense/properties.hpp"

#include <algorithm>

namespace gpuwhy::sense {
namespace {

constexpr double kMostRanks = 1 << 24;

// A name may stand for several products, but none has twice the SMs of another.
double most_sms(const DeviceInfo& device) {
  const DeviceSpec* named = device.sms ? identify_device({.name = device.name}) : nullptr;
  return named != nullptr && named->sms > 0 ? 2.0 * named->sms : 4096;
}

void check_device(DeviceInfo& device, Screen& screen) {
  const auto stated = [&](auto& value, double least, double most, std::string_view what) {
    if (value == 0) value.reset();  // as drivers write what they do not know
    screen.keep_within(value, least, most, what);
  };
  screen.keep_within(device.index, 0, kMostRanks, "GPU index");
  screen.keep_within(device.compute_major, 0, 99, "compute capability");
  screen.keep_within(device.compute_minor, 0, 99, "compute capability");
  stated(device.sms, 1, most_sms(device), "number of SMs");
  stated(device.threads_per_sm, 256, 1 << 16, "threads per SM");
  stated(device.registers_per_sm, 1 << 12, 1 << 22, "registers per SM");
  stated(device.shared_bytes_per_sm, 1 << 12, 1 << 26, "shared memory per SM");  // ROCm may give the whole GPU's
  stated(device.warp_size, 8, 128, "warp size");
  stated(device.memory_bytes, 1, kMostBytes, "memory size");
  stated(device.max_clock_mhz, 100, 10'000, "top clock");
  stated(device.memory_clock_mhz, 100, 50'000, "memory clock");
  stated(device.memory_bus_bits, 32, 65'536, "memory bus width");
}

}  // namespace

void check_properties(Gpu& gpu, Screen& screen) {
  check_device(gpu.device, screen);
  screen.keep_within(gpu.rank, 0, kMostRanks, "rank");
  if (gpu.allocator) {
    const auto [least, most] = std::minmax(gpu.allocator->peak_reserved_bytes, gpu.allocator->peak_allocated_bytes);
    if (least >= 0 && static_cast<double>(most) <= kMostBytes) return;
    gpu.allocator.reset();
    screen.count("allocated memory");
  }
}

void check_job(Recording& recording, Screen& screen) {
  screen.keep_within(recording.world_size, 1, kMostRanks, "number of ranks");
  screen.keep_within(recording.tokens_per_step, 0, 1e12, "tokens per step");
  for (Collective& collective : recording.collectives) {
    screen.keep_up_to(collective.group_size, kMostRanks, "number of ranks");
    screen.keep_up_to(collective.in_bytes, kMostBytes, "size of a collective");
    screen.keep_up_to(collective.out_bytes, kMostBytes, "size of a collective");
  }
}

}  // namespace gpuwhy::sense
