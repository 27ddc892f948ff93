#include "model/frameworks/libraries.hpp"

#include <utility>

#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

bool is_xla_kernel(std::string_view kernel) {
  const bool fusion = contains(kernel, "_fusion") && (kernel.starts_with("loop_") || kernel.starts_with("input_"));
  return fusion || kernel.starts_with("wrapped_");
}

}  // namespace

Framework framework_of_kernel(std::string_view kernel) {
  if (pytorch::is_own_kernel(kernel)) return Framework::pytorch;
  if (is_xla_kernel(kernel)) return Framework::jax;
  if (kernel.starts_with("cupy_")) return Framework::cupy;
  return kernel.starts_with("cudapy::") || contains(kernel, "[abi:v") ? Framework::numba : Framework::none;
}

Framework framework_of_range(std::string_view range) {
  if (pytorch::is_aten(range)) return Framework::pytorch;
  return contains(range, "hlo_module=jit_") ? Framework::jax : Framework::none;
}

std::optional<Library> library_of(std::string_view python_file) {
  constexpr std::pair<std::string_view, Library> kPaths[] = {
      {"transformers/trainer.py", Library::trainer},
      {"transformers/tokenization_", Library::tokenizer},
      {"tokenizers/", Library::tokenizer},
      {"tiktoken/", Library::tokenizer},
      {"sentencepiece/", Library::tokenizer},
      {"transformers/models/", Library::transformers},
      {"transformers/generation/", Library::transformers},
      {"lightning/pytorch/", Library::lightning},
      {"pytorch_lightning/", Library::lightning},
      {"torch_geometric", Library::geometric},
      {"vllm/", Library::vllm},
      {"sglang/", Library::sglang},
  };
  for (const auto& [path, library] : kPaths) {
    if (contains(python_file, path)) return library;
  }
  return std::nullopt;
}

bool is_lone_xla_kernel(std::string_view kernel) {
  return is_xla_kernel(kernel) && (kernel.back() < '0' || kernel.back() > '9');
}

}  // namespace gpuwhy
