// How much of a GPU is at work: from counters where there are any, else from its power and heat.
#pragma once

#include <optional>

#include "model/chip.hpp"
#include "model/device.hpp"
#include "model/telemetry.hpp"

namespace gpuwhy {

struct LimitOptions {
  std::optional<double> power_limit_watts;
  std::optional<double> max_temperature_c;
};

// The two ends of the scales that power and heat are read on.
struct Limits {
  std::optional<double> power_watts;
  std::optional<double> idle_watts;
  std::optional<double> slowdown_c;
  std::optional<double> idle_c;
  double full_tensor_activity = 1;  // what that counter reads at the card's peak
  double power_reach = 1;           // the share of the power scale that full work on this GPU leads to
  bool power_varies = false;        // the limit was changed meanwhile, so each reading's own applies
};

// Each limit comes from the options, else the reading, else the device table (`spec` may be null). Idle levels are
// typical ones. `vendor` counts where there is no `spec`, and `rates` give the tensor counter's scale.
Limits limits_for(const Reading& reading, const DeviceSpec* spec, Vendor vendor, const std::optional<SmRates>& rates,
                  const LimitOptions& options = {});
// The same, but with the GPU's own idle levels if it was seen idle.
Limits limits_for(const TelemetrySeries& series, const DeviceSpec* spec, Vendor vendor,
                  const std::optional<SmRates>& rates, const LimitOptions& options);

struct Saturation {
  std::optional<double> power;     // 0 at the idle level, 1 at the limit
  std::optional<double> heat;      // 0 at the idle level, 1 at the slowdown point
  std::optional<double> estimate;  // those two combined
  std::optional<double> value;     // from counters, or else the estimate
  Evidence evidence = Evidence::none;
};

Saturation saturation_of(const Reading& reading, const Limits& limits);
// Heat alone cannot tell a well-cooled GPU from an empty one.
bool is_reliable(const Saturation& saturation);

// The share of time in which the GPU had any work: GPU-Util, or the counter that stands in for it under MIG.
std::optional<double> utilization_of(const Reading& reading);
std::optional<double> video_share(const Reading& reading);  // of the encoder or the decoder, whichever is busier
std::optional<double> memory_share_of(const Reading& reading, std::optional<double> usual_total = std::nullopt);

}  // namespace gpuwhy
