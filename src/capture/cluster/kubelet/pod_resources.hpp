// Which containers hold which GPUs, from kubelet's pod-resources API (k8s.io/kubelet, podresources/v1).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/live.hpp"

namespace gpuwhy {

struct DeviceGrant {
  std::string device_id;  // as the device plugin spells it
  PodGrant holder;
};

// Throws Error.
std::vector<DeviceGrant> list_device_grants(const std::string& socket_path);
// NVIDIA's devices in a ListPodResourcesResponse. Throws Error if it is malformed.
std::vector<DeviceGrant> parse_pod_resources(std::string_view message);

std::vector<PodGrant> grants_of(const LiveGpu& gpu, const std::vector<MigReading>& instances,
                                const std::vector<DeviceGrant>& grants);

}  // namespace gpuwhy
