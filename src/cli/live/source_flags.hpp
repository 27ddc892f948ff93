// The flags that tell `top` and `serve` where their samples come from.
#pragma once

#include "analysis/load/saturation.hpp"
#include "capture/live/source.hpp"
#include "cli/command.hpp"

namespace gpuwhy {

struct SourceFlags {
  std::optional<double> interval_seconds;
  std::optional<std::string> replay;
  std::optional<double> speed;
  std::optional<double> from_seconds;
  std::optional<std::string> columns;
  std::optional<std::string> gpu;
  LimitOptions limits;
  std::optional<std::string> proc;

  void add_to(std::vector<Option>& options);
  // Both throw Error.
  Nanoseconds interval() const;
  LiveSource open(DriverOptions options) const;
};

}  // namespace gpuwhy
