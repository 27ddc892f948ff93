// CUDA's driver API, loaded at run time.
#pragma once

#include <string_view>

#include "base/error.hpp"
#include "capture/nvidia/cuda/api.hpp"

namespace gpuwhy {

class GpuOutOfMemory : public Error {
 public:
  explicit GpuOutOfMemory(const std::string& cause)
      : Error(cause, "stop other programs that use this GPU, or ask for less", Exit::unavailable) {}
};

// The initialized driver. A process that has called this cannot use CUDA in children that it forks.
// Throws Error (Exit::unavailable) if there is no driver for CUDA 13 or no GPU.
const CudaDriver& cuda();

// Throws GpuOutOfMemory or Error unless the call succeeded. `action` completes "cannot ...".
void check(CUresult result, std::string_view action);

}  // namespace gpuwhy
