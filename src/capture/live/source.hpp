#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "capture/nvidia/nvml/nvml.hpp"
#include "capture/workers.hpp"
#include "model/live.hpp"
#include "model/recording.hpp"

namespace gpuwhy {

// Where a source sends what it learns. Calls never overlap.
struct LiveSink {
  std::function<void(std::size_t gpu, const GpuSample&)> sample;
  std::function<void(const Warning&)> warning;
};

struct LiveSource {
  LiveNode node;
  std::function<void(Workers&, const LiveSink&)> start;
};

struct DriverOptions {
  GpuScope scope = GpuScope::visible;
  Nanoseconds process_period = kSecond;  // listing processes costs more than the rest of a poll
  bool host_cpu = false;
  bool counter_sampler = false;  // take activity from CUPTI, in place of GPM
  std::string proc = "/proc";
  std::optional<std::string> kubelet_socket;
  std::optional<std::string> pod_logs;
};

// Polls each GPU on a thread of its own, so that one that hangs holds up no other. Throws Error if there is none.
LiveSource driver_source(Nanoseconds interval, const DriverOptions& options);

struct ReplayOptions {
  double speed = 1;
  Nanoseconds from = 0;  // since the start of the file
  // Each takes the place of what the file says.
  const DeviceSpec* gpu = nullptr;
  std::optional<double> power_limit_watts;
  std::optional<double> max_temperature_c;
};

// Plays the telemetry of recordings over and over. Throws Error if they have none.
LiveSource replay_source(const std::string& path, const std::vector<Recording>& recordings, Nanoseconds interval,
                         const ReplayOptions& options);

}  // namespace gpuwhy
