#include "analysis/kernels/occupancy.hpp"

#include <algorithm>
#include <cmath>

namespace gpuwhy {
namespace {

constexpr double kMostBlocksPerSm = 32;
constexpr double kRegisterGranule = 8;  // per thread: a warp's registers are allocated in units of 256

double whole(double amount, double unit) { return std::ceil(amount / unit) * unit; }

}  // namespace

Occupancy occupancy_of(const Geometry& geometry, const DeviceInfo& device, int sms) {
  const double blocks = geometry.blocks();
  if (sms <= 0 || blocks == 0 || geometry.threads() == 0) return {};
  if (device.threads_per_sm.value_or(0) <= 0) return {.sm_active = std::min(1.0, blocks / sms)};

  const double threads = whole(geometry.threads(), std::max(device.warp_size.value_or(32), 1));
  double resident = std::min(kMostBlocksPerSm, *device.threads_per_sm / threads);
  if (device.registers_per_sm && geometry.registers > 0) {
    resident = std::min(resident, *device.registers_per_sm / (whole(geometry.registers, kRegisterGranule) * threads));
  }
  if (device.shared_bytes_per_sm && geometry.shared_bytes > 0) {
    resident = std::min(resident, 1.0 * *device.shared_bytes_per_sm / geometry.shared_bytes);
  }
  resident = std::max(std::floor(resident), 1.0);  // it ran, so one block fits

  const double waves = blocks / (resident * sms);
  // The blocks of a last, partial wave are spread over as many SMs as possible.
  const double last_wave = std::min(1.0, (waves - std::floor(waves)) * resident);
  return {.warps = std::min(1.0, resident * threads / *device.threads_per_sm),
          .waves = waves,
          .sm_active = (std::floor(waves) + last_wave) / std::ceil(waves)};
}

}  // namespace gpuwhy
