// The functions of CUDA's driver API. Also compiled into the injected library, so it needs only the standard library.
#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

#include "capture/shared_library.hpp"
#include "model/device.hpp"

namespace gpuwhy {

inline constexpr const char* kCudaLibrary = "libcuda.so.1";

// cuda.h renames most of these to their current versions, in the members and in the symbols looked up alike.
#define GPUWHY_CUDA_FUNCTIONS(X) \
  X(cuDriverGetVersion)          \
  X(cuInit)                      \
  X(cuGetErrorString)            \
  X(cuDeviceGetCount)            \
  X(cuDeviceGet)                 \
  X(cuDeviceGetName)             \
  X(cuDeviceGetUuid)             \
  X(cuDeviceGetAttribute)        \
  X(cuDeviceTotalMem)            \
  X(cuDevicePrimaryCtxSetFlags)  \
  X(cuDevicePrimaryCtxRetain)    \
  X(cuCtxSetCurrent)             \
  X(cuModuleLoadData)            \
  X(cuModuleGetFunction)         \
  X(cuLaunchKernel)              \
  X(cuMemAlloc)                  \
  X(cuMemFree)                   \
  X(cuMemAllocHost)              \
  X(cuMemFreeHost)               \
  X(cuMemsetD8Async)             \
  X(cuMemcpyHtoDAsync)           \
  X(cuMemcpyDtoHAsync)           \
  X(cuStreamCreate)              \
  X(cuStreamSynchronize)         \
  X(cuStreamBeginCapture)        \
  X(cuStreamEndCapture)          \
  X(cuGraphInstantiate)          \
  X(cuGraphLaunch)               \
  X(cuGraphDestroy)              \
  X(cuGraphExecDestroy)          \
  X(cuEventCreate)               \
  X(cuEventDestroy)              \
  X(cuEventRecord)               \
  X(cuEventSynchronize)          \
  X(cuEventElapsedTime)

struct CudaDriver {
#define GPUWHY_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  GPUWHY_CUDA_FUNCTIONS(GPUWHY_MEMBER)
#undef GPUWHY_MEMBER
  // The first function that the library lacks, if any. Calling such a one returns CUDA_ERROR_NOT_FOUND.
  const char* missing = nullptr;
};

CudaDriver resolve_cuda(const SharedLibrary& library);

// The newest CUDA that the driver serves, as 1000 * major + 10 * minor.
std::optional<int> cuda_version(const CudaDriver& driver);

// These two need an initialized driver, but no context.
DeviceInfo describe_device(const CudaDriver& driver, CUdevice device);
std::vector<DeviceInfo> cuda_devices(const CudaDriver& driver);  // by ordinal

}  // namespace gpuwhy
