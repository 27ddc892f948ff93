#include "bench/card.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "capture/nvidia/cuda/driver.hpp"

namespace gpuwhy::bench {
Size Card::streaming_bytes() const {
  constexpr Size kTimesCache = 40;
  constexpr Size kArraysThatFit = 16;
  return std::bit_floor(std::min(l2_bytes * kTimesCache, memory_bytes() / kArraysThatFit));
}

Size Card::matmul_side() const {
  constexpr Size kRoomPerElement = 64;
  Size side = 8192;
  while (side * side * kRoomPerElement > memory_bytes()) side /= 2;
  return side;
}

Card describe_card(int index) {
  int count = 0;
  check(cuda().cuDeviceGetCount(&count), "count the GPUs");
  if (count == 0) throw Error("no GPU was found", "check nvidia-smi and CUDA_VISIBLE_DEVICES", Exit::unavailable);
  if (index >= count) {
    throw Error(fmt::format("there is no GPU {}: CUDA sees {}", index, format_count(count, "GPU")),
                "--device counts from 0, among the GPUs that CUDA_VISIBLE_DEVICES leaves");
  }
  CUdevice device = 0;
  check(cuda().cuDeviceGet(&device, index), "open the GPU");
  const auto attribute = [device](CUdevice_attribute which) {
    int value = 0;
    check(cuda().cuDeviceGetAttribute(&value, which, device), "read the GPU's properties");
    return value;
  };

  Card card;
  card.info = describe_device(cuda(), device);
  card.info.index = index;
  if (!card.info.sms || !card.info.threads_per_sm || !card.info.compute_major || !card.info.memory_bytes) {
    check(CUDA_ERROR_INVALID_DEVICE, "read the GPU's properties");
  }
  card.l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  card.mps = attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0;
  return card;
}

}  // namespace gpuwhy::bench
