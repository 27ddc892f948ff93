#include "bench/gpu.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/format.hpp"

namespace gpuwhy::embedded {
std::string_view bench_kernels();
}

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

Work in_order(std::vector<Work> parts) {
  return [parts = std::move(parts)] {
    for (const Work& part : parts) part();
  };
}

Work repeated(Work work, int times) {
  return [work = std::move(work), times] {
    for (int i = 0; i < times; ++i) work();
  };
}

Gpu::Gpu(int index) : card_(describe_card(index)) {
  if (card_.compute() < 80) {
    throw Error(fmt::format("{} is too old for these kernels (sm_{})", card_.info.name, card_.compute()),
                "they need an Ampere GPU (sm_80) or a newer one", Exit::unavailable);
  }
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(cuda().cuDeviceGet(&device, index), "open the GPU");
  // As prompt as spinning, but fair when there are more waiting processes than cores.
  check(cuda().cuDevicePrimaryCtxSetFlags(device, CU_CTX_SCHED_YIELD), "configure a CUDA context");
  check(cuda().cuDevicePrimaryCtxRetain(&context, device), "create a CUDA context");
  check(cuda().cuCtxSetCurrent(context), "use the CUDA context");
  const CUresult loaded = cuda().cuModuleLoadData(&module_, embedded::bench_kernels().data());
  if (loaded == CUDA_ERROR_INVALID_IMAGE || loaded == CUDA_ERROR_NO_BINARY_FOR_GPU ||
      loaded == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    throw Error("the NVIDIA driver cannot load kernels built with CUDA 13", "install driver 580 or newer",
                Exit::unavailable);
  }
  check(loaded, "load the kernels");
  check(cuda().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
}

void Gpu::wait() const { check(cuda().cuStreamSynchronize(stream_), "finish the GPU's work"); }

Work Gpu::as_graph(const Work& work) const {
  CUgraph graph = nullptr;
  check(cuda().cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "record a graph");
  work();
  check(cuda().cuStreamEndCapture(stream_, &graph), "record a graph");
  CUgraphExec built = nullptr;
  const CUresult result = cuda().cuGraphInstantiate(&built, graph, 0);
  cuda().cuGraphDestroy(graph);
  check(result, "build a graph");
  const std::shared_ptr<CUgraphExec_st> executable(built, cuda().cuGraphExecDestroy);
  // `work` owns the arrays that the graph points to.
  return [this, executable, work] { check(cuda().cuGraphLaunch(executable.get(), stream_), "launch a graph"); };
}

CUfunction Gpu::find(const char* name) const {
  CUfunction function = nullptr;
  check(cuda().cuModuleGetFunction(&function, module_, name), fmt::format("load the kernel {}", name));
  return function;
}

void Gpu::launch(CUfunction function, Grid grid, void** parameters) const {
  check(cuda().cuLaunchKernel(function, grid.blocks, grid.rows, 1, grid.threads, 1, 1, 0, stream_, parameters, nullptr),
        "launch a kernel");
}

}  // namespace gpuwhy::bench
