// A rule on telemetry judges one GPU, and its savings are shares of that GPU's time.
#pragma once

#include <optional>

#include "analysis/findings/catalogue.hpp"
#include "analysis/report.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

struct GpuTelemetry {
  const Gpu& recorded;
  const GpuReport& gpu;         // `use` is empty for a trace
  const HostUse* host;          // may be null
  Ledger claimed;               // by the findings from its timeline
  bool beside_kernels = false;  // some input has kernels
  bool explained = false;       // and they gave findings
};

// The rule gives the summary, the saving and one action.
using TelemetryRule = std::optional<Finding>(const GpuTelemetry& it);
namespace rules {
#define GPUWHY_TELEMETRY_RULE(id) TelemetryRule id;
GPUWHY_TELEMETRY_CAUSES(GPUWHY_TELEMETRY_RULE)
}  // namespace rules

}  // namespace gpuwhy
