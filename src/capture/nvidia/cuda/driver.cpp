#include "capture/nvidia/cuda/driver.hpp"

#include <fmt/format.h>

namespace gpuwhy {
namespace {

std::string describe(const CudaDriver& driver, CUresult result) {
  const char* text = nullptr;
  driver.cuGetErrorString(result, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error", static_cast<int>(result));
}

CudaDriver load() {
  CudaDriver driver;
  if (!driver.library) {
    throw Error("no GPU was found: " + driver.library.failure(),
                "this needs an NVIDIA GPU and its driver; in a container, pass the GPU in (docker run --gpus all)",
                Exit::unavailable);
  }
  if (driver.missing != nullptr) {
    throw Error(fmt::format("the NVIDIA driver is too old: it lacks {}", driver.missing), "install driver 580 or newer",
                Exit::unavailable);
  }
  if (const CUresult result = driver.cuInit(0); result != CUDA_SUCCESS) {
    throw Error("no GPU was found: " + describe(driver, result), "check nvidia-smi and CUDA_VISIBLE_DEVICES",
                Exit::unavailable);
  }
  return driver;
}

}  // namespace

const CudaDriver& cuda() {
  static const CudaDriver driver = load();
  return driver;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const std::string cause = fmt::format("cannot {}: {}", action, describe(cuda(), result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw GpuOutOfMemory(cause);
  throw Error(cause, "check the GPU with nvidia-smi, and the kernel's log for Xid errors", Exit::unavailable);
}

}  // namespace gpuwhy
