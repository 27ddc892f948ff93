// The names that the injected library looks for while PyTorch runs. Header-only, for that library.
#pragma once

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuwhy::pytorch {

// Python functions, by file and name. The first has the module as its first argument, and the second the kernel's
// arguments in its *args.
inline bool calls_module(std::string_view file, std::string_view function) {
  return function.ends_with("_call_impl") && file.ends_with("nn/modules/module.py");
}
inline bool launches_triton_kernel(std::string_view file, std::string_view function) {
  return function == "run" && (file.ends_with("triton_heuristics.py") || file.ends_with("triton/runtime/jit.py"));
}

// The range around one node of the backward pass. It ends in the name of the node's own range, inside it, which has the
// sequence number of the operator that made the node.
inline bool evaluates_node(std::string_view op) { return op.starts_with("autograd::engine::evaluate_function"); }

// Whether a cost model reads its numbers: strides, padding, masks, axes. Those of any other operator are not recorded,
// since they may have been taken out of a tensor.
inline bool has_settings(std::string_view op) {
  constexpr std::array<std::string_view, 8> kWords{"conv", "attention", "attn", "Attn", "mha", "mm", "index_", "pool"};
  return std::ranges::any_of(kWords, [&](std::string_view word) { return contains(op, word); }) &&
         !contains(op, "fill") && !contains(op, "gamma");
}

}  // namespace gpuwhy::pytorch
