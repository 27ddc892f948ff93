#pragma once

#include <memory>
#include <optional>

#include "capture/nvidia/nvml/api.hpp"
#include "model/reading.hpp"

namespace gpuwhy {

// GPU Performance Monitoring: activity counters that need no privilege, on Hopper and newer. A metric is the
// difference of two samples, so successive readings cover all of the time between them.
class GpmSampler {
 public:
  GpmSampler(nvmlDevice_t device, std::optional<unsigned> gpu_instance);

  // Adds the activity since the previous call. Adds nothing on the first, or if that was under 100 ms ago.
  void read_into(Reading& reading);

 private:
  void compare_samples(Reading& reading) const;

  nvmlDevice_t device_;
  std::optional<unsigned> gpu_instance_;
  std::shared_ptr<nvmlGpmSample_st> older_, newer_;  // null if the driver gave none
  std::optional<Nanoseconds> older_time_;
};

}  // namespace gpuwhy
