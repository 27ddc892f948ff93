// Short kernel names for people.
#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>

#include "analysis/kernels/functors.hpp"
#include "analysis/kernels/kernel_class.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestMangledName = 1024;

bool in_identifier(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string demangled(std::string_view name) {
  std::string text(name);
  if (!name.starts_with("_Z") || name.size() > kLongestMangledName) return text;
  // Older demanglers lack _Float16 and __bf16, so both stand in as `half`.
  for (const std::string_view type : {"DF16b", "DF16_"}) {
    for (auto at = text.find(type); at != std::string::npos; at = text.find(type, at))
      text.replace(at, type.size(), "Dh");
  }
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr),
                                                          &std::free);
  return plain ? plain.get() : std::string(name);
}

// The last word outside all brackets and before the parameters, less its namespaces.
std::string function_name(std::string_view name) {
  std::string outside;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (c == '(' && depth == 0 && i > 0 && (in_identifier(name[i - 1]) || name[i - 1] == '>')) break;
    const bool comparison = c == '>' && i > 0 && name[i - 1] == ')' && name.substr(i + 1).starts_with('(');
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) outside += c;
    if ((c == '>' || c == ')') && !comparison && depth > 0) --depth;
  }
  const std::string_view word = trim(std::string_view(outside).substr(0, outside.find("[abi:")));  // Numba adds those
  return std::string(word.substr(word.find_last_of(" :") + 1));
}

// PyTorch's generic kernels are told apart by a functor among their template arguments.
std::string functor_name(std::string_view name) {
  constexpr std::string_view kWrappers =
      " void at native anonymous namespace c10 std array char int unsigned long float double bool BFloat16 Half true "
      "false gpu_kernel_impl gpu_kernel_impl_nocast BinaryFunctor AUnaryFunctor BUnaryFunctor binary_internal "
      "ReduceOp func_wrapper_t TensorListMetadata TensorListScalarListMetadata FusedOptimizerTensorListMetadata "
      "templates cuda detail unnamed enable_sm90_or_later ";
  for (std::size_t start = name.find('<'); start < name.size(); ++start) {
    std::size_t end = start;
    while (end < name.size() && in_identifier(name[end])) ++end;
    std::string word(name.substr(start, end - start));
    start = end;
    if (word.empty() || std::isdigit(static_cast<unsigned char>(word[0])) != 0) continue;
    if (name.substr(end).starts_with("::")) continue;
    if (!contains(kWrappers, " " + word + " ")) return word;
  }
  return "";
}

std::string without_boilerplate(std::string word) {
  for (const std::string_view noise : {"CUDAFunctorOnSelf_", "CUDAFunctorOnOther_", "CUDAFunctor_", "CUDAKernelImpl",
                                       "_kernel_cuda", "_kernel_impl", "_functor", "Functor", "_kernel"}) {
    if (const auto at = word.find(noise); at != std::string::npos) word.erase(at, noise.size());
  }
  return word;
}

}  // namespace

std::string short_kernel_name(std::string_view name) {
  if (name.starts_with("Memcpy") || name.starts_with("Memset")) return shorten(name, kLongestName);
  const std::string full = demangled(name.substr(0, name.find(" [clone")));
  std::string function = function_name(full);
  if (function.ends_with(".kd")) function.resize(function.size() - 3);
  if (function.empty()) return shorten(full, kLongestName);
  if (const std::string loop = name_by_functor(full, function); !loop.empty()) return shorten(loop, kLongestName);

  const std::string functor = functor_name(full);
  if (!functor.empty()) {
    const std::string what = without_boilerplate(functor);
    if (contains(function, "elementwise_kernel")) function = "elementwise " + what;
    if (function == "reduce_kernel") function = "reduce " + what;
    if (function == "multi_tensor_apply_kernel") function = "multi_tensor " + what;
    if (contains(" Kernel Kernel2 device_kernel kentry ", " " + function + " ")) function = functor;
  }
  // Tensile spells out every tuning parameter; the layout, the types and the tile are enough.
  if (const auto tile = function.find("_MT"); function.starts_with("Cijk_") && tile != std::string::npos) {
    const std::string kept = function.substr(tile, function.find('_', tile + 1) - tile);
    function = function.substr(0, std::min(tile, function.find("_Bias"))) + kept;
  }
  return shorten(function, kLongestName);
}

}  // namespace gpuwhy
