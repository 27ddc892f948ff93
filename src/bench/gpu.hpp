#pragma once

#include <array>
#include <functional>
#include <tuple>
#include <vector>

#include "bench/kernels/kernels.hpp"
#include "capture/nvidia/cuda/driver.hpp"

namespace gpuwhy::bench {

// A GPU as CUDA describes it, and the problem sizes that suit it.
struct Card {
  DeviceInfo info;
  Size l2_bytes = 0;
  bool mps = false;  // its work goes through the Multi-Process Service

  int compute() const { return *info.compute_major * 10 + *info.compute_minor; }
  Size sms() const { return *info.sms; }
  Size memory_bytes() const { return static_cast<Size>(*info.memory_bytes); }
  Size resident_blocks() const { return sms() * (*info.threads_per_sm / kBlock); }
  // Of an array so much larger than L2 that the cache does not help: a power of two.
  Size streaming_bytes() const;
  // 8192, unless memory is too small for that.
  Size matmul_side() const;
};

// `index` counts among the GPUs that CUDA_VISIBLE_DEVICES leaves. Throws Error.
Card describe_card(int index);

// Queues something on the GPU's stream each time that it is called, and keeps alive the arrays that it uses.
using Work = std::function<void()>;

Work in_order(std::vector<Work> parts);
Work repeated(Work work, int times);

struct Grid {
  Size blocks = 1;
  Size rows = 1;
  unsigned threads = kBlock;
};

// A kernel's name in the module, with its signature.
template <typename Signature>
struct Kernel {
  const char* name;
};
#define GPUWHY_NAMED(kernel) (::gpuwhy::bench::Kernel<decltype(kernel)>{#kernel})

// A context with our kernels loaded, and the one stream that all work goes to. Both last until the process ends.
class Gpu {
 public:
  explicit Gpu(int index);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const Card& card() const { return card_; }
  CUstream stream() const { return stream_; }
  void wait() const;

  template <typename... Parameters, typename... Arguments>
  Work bind(Kernel<void(Parameters...)> kernel, Grid grid, Arguments... arguments) const {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments));
    return [this, function = find(kernel.name), grid, arguments...] {
      std::tuple<Parameters...> values{static_cast<Parameters>(arguments)...};
      std::apply([&](auto&... value) { launch(function, grid, std::array{static_cast<void*>(&value)...}.data()); },
                 values);
    };
  }

  // The same work as one CUDA graph.
  Work as_graph(const Work& work) const;

 private:
  CUfunction find(const char* name) const;
  void launch(CUfunction function, Grid grid, void** parameters) const;

  Card card_;
  CUmodule module_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace gpuwhy::bench
