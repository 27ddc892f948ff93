#include "capture/cluster/kubelet/pod_resources.hpp"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/cluster/kubelet/grpc.hpp"

namespace gpuwhy {
namespace {

// Field numbers of api.proto.
constexpr unsigned kPods = 1;
constexpr unsigned kPodName = 1, kPodNamespace = 2, kPodContainers = 3;
constexpr unsigned kContainerName = 1, kContainerDevices = 2;
constexpr unsigned kResourceName = 1, kDeviceIds = 2;

// Every value of a string or message field.
std::vector<std::string_view> values_of(std::string_view message, unsigned field) {
  std::vector<std::string_view> values;
  try {
    for (protozero::pbf_reader reader(message.data(), message.size());
         reader.next(field, protozero::pbf_wire_type::length_delimited);) {
      const protozero::data_view value = reader.get_view();
      values.emplace_back(value.data(), value.size());
    }
  } catch (const protozero::exception&) {
    throw Error("the answer is malformed", "check that this is the pod-resources socket", Exit::unavailable);
  }
  return values;
}

std::string text_of(std::string_view message, unsigned field) {
  constexpr std::size_t kLongestName = 253;  // Kubernetes' own limit
  const std::vector<std::string_view> values = values_of(message, field);
  return values.empty() ? "" : std::string(values.back().substr(0, kLongestName));
}

// A time slice is "GPU-uuid::3" to NVIDIA's plugin and "nvidia0/vgpu3" to GKE's.
std::string_view without_replica(std::string_view id) {
  return id.substr(0, std::min(id.find("::"), id.find("/vgpu")));
}

}  // namespace

std::vector<DeviceGrant> parse_pod_resources(std::string_view message) {
  std::vector<DeviceGrant> grants;
  for (const std::string_view pod : values_of(message, kPods)) {
    PodGrant holder{text_of(pod, kPodNamespace), text_of(pod, kPodName), "", ""};
    for (const std::string_view container : values_of(pod, kPodContainers)) {
      holder.container = text_of(container, kContainerName);
      for (const std::string_view devices : values_of(container, kContainerDevices)) {
        if (!text_of(devices, kResourceName).starts_with("nvidia.com/")) continue;
        for (const std::string_view id : values_of(devices, kDeviceIds)) grants.push_back({std::string(id), holder});
      }
    }
  }
  return grants;
}

std::vector<DeviceGrant> list_device_grants(const std::string& socket_path) {
  return parse_pod_resources(call_grpc(socket_path, "/v1.PodResourcesLister/List", 5 * kSecond));
}

std::vector<PodGrant> grants_of(const LiveGpu& gpu, const std::vector<MigReading>& instances,
                                const std::vector<DeviceGrant>& grants) {
  const std::string index = std::to_string(gpu.device.index.value_or(-1));
  const std::string node = fmt::format("nvidia{}", gpu.minor_number.value_or(-1));
  std::vector<PodGrant> held;
  for (const DeviceGrant& grant : grants) {
    const std::string_view id = without_replica(grant.device_id);
    if (id == gpu.device.uuid || id == index || id == node) held.push_back(grant.holder);
    for (const MigReading& instance : instances) {
      if (id != instance.uuid && id != fmt::format("{}/gi{}", node, instance.gpu_instance)) continue;
      held.emplace_back(grant.holder).mig_uuid = instance.uuid;
    }
  }
  return held;
}

}  // namespace gpuwhy
