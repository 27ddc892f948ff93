#include "capture/doctor.hpp"

#include <unistd.h>

#include "base/format.hpp"
#include "capture/nvidia/cuda/api.hpp"
#include "capture/nvidia/cupti/counter_sampler.hpp"
#include "capture/nvidia/cupti/library.hpp"
#include "capture/nvidia/nvml/nvml.hpp"
#include "capture/run/injection.hpp"

namespace gpuwhy {
namespace {

std::string label_of(const DeviceInfo& gpu) { return fmt::format("{}: {}", gpu.index.value_or(0), gpu.name); }

SourceCheck refused(std::string source, std::string gpu, const Error& error) {
  return {std::move(source), std::move(gpu), false, error.what(), error.remedy()};
}

SourceCheck check_gpm(NvmlGpu& gpu) {
  SourceCheck check{"gpm", label_of(gpu.info())};
  if (gpu.lost()) {
    check.detail = "the GPU does not answer";
    check.remedy = "look for Xid errors in the kernel's log: dmesg | gpuwhy report -";
  } else if (!gpu.has_gpm()) {
    check.detail = "this GPU has no GPM";
    check.remedy = "it takes Hopper or newer; counters give the same and more";
  } else if (const std::optional<double> active = gpu.poll()[Metric::sm_active]) {
    check.works = true;
    check.detail = fmt::format("SMs are {} active", format_percent(active));
  } else {
    check.detail = "the driver gives no reading";
    check.remedy = gpu.mig_enabled() ? "under MIG, gpuwhy top shows each instance" : "update the driver";
  }
  return check;
}

std::vector<DeviceInfo> check_nvml(std::vector<SourceCheck>& checks) {
  try {
    NvmlNode node = open_nvml();
    checks.push_back({"nvml", "", true,
                      fmt::format("driver {}, {}", node.driver_version, format_count(std::ssize(node.gpus), "GPU"))});
    // GPM measures between two polls.
    for (NvmlGpu& gpu : node.gpus) gpu.poll();
    usleep(150'000);
    std::vector<DeviceInfo> gpus;
    for (NvmlGpu& gpu : node.gpus) {
      checks.push_back(check_gpm(gpu));
      gpus.push_back(gpu.info());
    }
    return gpus;
  } catch (const Error& error) {
    checks.push_back(refused("nvml", "", error));
    return {};
  }
}

SourceCheck check_tracing(const std::optional<run::Obstacle>& obstacle) {
  const std::optional<int> version = cuda_version(CudaDriver{});
  if (!version) {
    return {"tracing", "", false, "the CUDA driver was not found",
            "install NVIDIA's driver; in a container, pass the GPU in (docker run --gpus all)"};
  }
  if (obstacle) return {"tracing", "", false, obstacle->cause, obstacle->remedy};
  const std::optional<CuptiLibrary> cupti = load_cupti(cupti_folders(), version);
  if (!cupti) {
    return {"tracing", "", false, "CUPTI 12 or 13 was not found, though a program may bring its own, as PyTorch does",
            kHowToGetCupti};
  }
  return {"tracing", "", true, fmt::format("CUDA {}.{}, {}", *version / 1000, *version % 1000 / 10, cupti->path)};
}

SourceCheck check_counters(CounterSampler& sampler, const DeviceInfo& gpu) {
  try {
    const CounterBurst burst = sampler.sample(gpu.uuid);
    if (burst.samples.empty())
      return {"counters", label_of(gpu), false, "a trial gave no samples", "try again when the host is less busy"};
    const CounterSample& sample = burst.samples.front();
    return {"counters", label_of(gpu), true,
            fmt::format("{} of {}{}", format_count(std::ssize(burst.samples), "sample"),
                        format_duration(static_cast<double>(sample.end - sample.start)),
                        sample.tensor_active ? "" : ", without tensor activity")};
  } catch (const CountersUnavailable& error) {
    return refused("counters", label_of(gpu), error);
  }
}

}  // namespace

std::vector<SourceCheck> check_sources() {
  const std::optional<run::Obstacle> obstacle = run::obstacle_to_injection();
  run::refuse_injection();
  std::vector<SourceCheck> checks;
  const std::vector<DeviceInfo> gpus = check_nvml(checks);
  checks.push_back(check_tracing(obstacle));
  if (gpus.empty()) return checks;
  try {
    CounterSampler sampler;
    for (const DeviceInfo& gpu : gpus) checks.push_back(check_counters(sampler, gpu));
  } catch (const CountersUnavailable& error) {
    checks.push_back(refused("counters", "", error));
  }
  return checks;
}

}  // namespace gpuwhy
