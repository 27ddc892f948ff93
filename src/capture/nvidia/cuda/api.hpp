// The functions of CUDA's driver API. Also compiled into the injected library, so it needs only the standard library.
#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

#include "capture/shared_library.hpp"
#include "model/device.hpp"

namespace gpuwhy {

// Loads the library. A function that it lacks returns CUDA_ERROR_NOT_FOUND.
struct CudaDriver {
  SharedLibrary library{"libcuda.so.1"};
  const char* missing = nullptr;  // the first such function, if any

// cuda.h renames most of these to their current versions, in the members and in the symbols looked up alike.
#define GPUWHY_QUOTE(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define GPUWHY_CUDA(name) \
  LibraryCall<decltype(::name), CUDA_ERROR_NOT_FOUND> name { library, checked(GPUWHY_QUOTE(name)) }
  // NOLINTEND(bugprone-macro-parentheses)
  GPUWHY_CUDA(cuDriverGetVersion);
  GPUWHY_CUDA(cuInit);
  GPUWHY_CUDA(cuGetErrorString);
  GPUWHY_CUDA(cuDeviceGetCount);
  GPUWHY_CUDA(cuDeviceGet);
  GPUWHY_CUDA(cuDeviceGetName);
  GPUWHY_CUDA(cuDeviceGetUuid);
  GPUWHY_CUDA(cuDeviceGetAttribute);
  GPUWHY_CUDA(cuDeviceTotalMem);
  GPUWHY_CUDA(cuDevicePrimaryCtxSetFlags);
  GPUWHY_CUDA(cuDevicePrimaryCtxRetain);
  GPUWHY_CUDA(cuCtxSetCurrent);
  GPUWHY_CUDA(cuModuleLoadData);
  GPUWHY_CUDA(cuModuleGetFunction);
  GPUWHY_CUDA(cuLaunchKernel);
  GPUWHY_CUDA(cuMemAlloc);
  GPUWHY_CUDA(cuMemFree);
  GPUWHY_CUDA(cuMemAllocHost);
  GPUWHY_CUDA(cuMemFreeHost);
  GPUWHY_CUDA(cuMemsetD8Async);
  GPUWHY_CUDA(cuMemcpyHtoDAsync);
  GPUWHY_CUDA(cuMemcpyDtoHAsync);
  GPUWHY_CUDA(cuStreamCreate);
  GPUWHY_CUDA(cuStreamSynchronize);
  GPUWHY_CUDA(cuStreamBeginCapture);
  GPUWHY_CUDA(cuStreamEndCapture);
  GPUWHY_CUDA(cuGraphInstantiate);
  GPUWHY_CUDA(cuGraphLaunch);
  GPUWHY_CUDA(cuGraphDestroy);
  GPUWHY_CUDA(cuGraphExecDestroy);
  GPUWHY_CUDA(cuEventCreate);
  GPUWHY_CUDA(cuEventDestroy);
  GPUWHY_CUDA(cuEventRecord);
  GPUWHY_CUDA(cuEventSynchronize);
  GPUWHY_CUDA(cuEventElapsedTime);
#undef GPUWHY_CUDA
#undef GPUWHY_QUOTE

 private:
  const char* checked(const char* symbol) {
    if (missing == nullptr && library.find<void>(symbol) == nullptr) missing = symbol;
    return symbol;
  }
};

// The newest CUDA that the driver serves, as 1000 * major + 10 * minor.
std::optional<int> cuda_version(const CudaDriver& driver);

// These two need an initialized driver, but no context.
DeviceInfo describe_device(const CudaDriver& driver, CUdevice device);
std::vector<DeviceInfo> cuda_devices(const CudaDriver& driver);  // by ordinal

}  // namespace gpuwhy
