#include "import/formats/telemetry/two_dies.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy::telemetry {
namespace {

// The board's two limits. An MI300A's lies between them.
constexpr double kAirCooledWatts = 500;
constexpr double kLiquidCooledWatts = 560;

bool tells_power(const Gpu& gpu) { return gpu.telemetry.max(Metric::power_watts) > 0.0; }

// Without a name or a limit, it shows only in that half of all the GPUs are silent.
bool has_two_dies(const Gpu& gpu, bool half_tell_power) {
  if (contains(lower(gpu.device.name), "mi250")) return true;
  const std::optional<double> limit = gpu.telemetry.max(Metric::power_limit_watts);
  if (gpu.device.vendor != Vendor::amd || identify_device(gpu.device) != nullptr) return false;
  return limit > 0.0 ? limit == kAirCooledWatts || limit == kLiquidCooledWatts
                     : gpu.device.name.empty() && half_tell_power;
}

}  // namespace

void pair_dies(std::vector<Gpu>& gpus) {
  const bool half_tell_power = 2 * std::ranges::count_if(gpus, tells_power) == std::ssize(gpus);
  for (std::size_t i = 1; i < gpus.size(); ++i) {
    const DeviceInfo& even = gpus[i - 1].device;
    const DeviceInfo& odd = gpus[i].device;
    if (!even.index || *even.index % 2 != 0 || odd.index != *even.index + 1 || odd.host != even.host) continue;
    Gpu& first = gpus[tells_power(gpus[i]) ? i : i - 1];
    Gpu& second = gpus[tells_power(gpus[i]) ? i - 1 : i];
    if (!tells_power(first) || tells_power(second) || !has_two_dies(first, half_tell_power)) continue;
    first.power_sensor.other_die_util = second.telemetry.mean(Metric::gpu_util);
    second.power_sensor.on_other_die = true;
    for (const Metric metric :
         {Metric::power_watts, Metric::power_share, Metric::power_limit_watts, Metric::energy_joules})
      second.telemetry.forget(metric);
  }
}

}  // namespace gpuwhy::telemetry
