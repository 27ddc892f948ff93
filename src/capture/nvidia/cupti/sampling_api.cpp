#include "capture/nvidia/cupti/sampling_api.hpp"

#include "capture/nvidia/cupti/counter_sampler.hpp"

namespace gpuwhy {

void SamplingApi::check(CUptiResult result) const {
  switch (result) {
    case CUPTI_SUCCESS:
      return;
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      throw CountersUnavailable(
          "the driver keeps its counters for administrators",
          "run as root (in a container: with --cap-add SYS_ADMIN), or load the nvidia module with "
          "NVreg_RestrictProfilingToAdminUsers=0");
    case CUPTI_ERROR_HARDWARE_BUSY:
      throw CountersUnavailable("another profiler holds the GPU's counters",
                                "wait for the other gpuwhy or Nsight, or pause DCGM with dcgmi profile --pause", true);
    case CUPTI_ERROR_API_NOT_IMPLEMENTED:
      throw CountersUnavailable(path + " cannot sample counters, which takes CUPTI 12.6 or later", kHowToGetCupti);
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_NOT_SUPPORTED:
      throw CountersUnavailable("this GPU has no counters to sample (" + describe(result) + ")",
                                "it takes a whole GPU, Turing or newer, without MIG, vGPU or WSL");
    default:
      throw CountersUnavailable(path + " says " + describe(result),
                                "check that CUPTI is no newer than the driver, and that nvidia-smi still sees the GPU");
  }
}

}  // namespace gpuwhy
