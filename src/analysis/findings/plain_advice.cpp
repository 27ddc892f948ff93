#include "analysis/findings/plain_advice.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
    {"input_stall", "Do that work once, or on another thread, so that the next input is ready while the GPU computes."},
    {"exposed_copies",
     "Copy from pinned memory on a stream of its own, while kernels run. Keep data that is reused on the GPU."},
    {"host_sync", "Keep values on the GPU, and wait for it only when the host needs a result."},
    {"launch_bound", "Capture the launches in a CUDA or HIP graph, merge small kernels, or give each more work."},
    {"exposed_communication", "Run collectives on a stream of their own beside compute, or send less."},
    {"no_tensor_cores", "Use 16-bit inputs with FP32 accumulation, or allow TF32 where the GPU has it."},
    {"unfused_attention", "Use a fused attention kernel, such as FlashAttention's or cuDNN's."},
    {"fusion", "Fuse each chain into one kernel, and recompute cheap results instead of storing them."},
    {"lower_precision", "Store that data in 16 bits, and keep long sums in FP32."},
};

}  // namespace

bool uses_pytorch(const Account& account) {
  const Timeline& timeline = account.timeline;
  return contains(timeline.recording().format, "PyTorch") ||
         std::any_of(account.works().begin(), account.works().end(), [&](const Work& work) {
           const std::string_view kernel = timeline.name(work.parts[0].name);
           // A name may be mangled, or cut to its function as Nsight Compute does.
           return contains(kernel, "at::") || contains(kernel, "2at6native") ||
                  contains(kernel, "elementwise_kernel") || kernel.starts_with("triton_") ||
                  timeline.name(work.op).starts_with("aten::");
         });
}

std::optional<std::string_view> plain_advice(std::string_view id) {
  for (const auto& [rule, advice] : kAdvice) {
    if (rule == id) return advice;
  }
  return std::nullopt;
}

}  // namespace gpuwhy
