#include "model/frameworks/authors.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Each is a list of words, with spaces between.
constexpr std::string_view kMachineryPackages =
    "torch functorch triton jax jaxlib cupy cupyx numba numba_cuda cuda gpuwhy ipykernel IPython traitlets tornado "
    "debugpy tqdm typing_extensions.py";
// A trace shows no site-packages, so there these are known by name.
constexpr std::string_view kLibraryPackages =
    "transformers diffusers peft accelerate trl timm torchvision torchaudio torch_geometric torchrec torchtitan "
    "torchtune torchao lightning pytorch_lightning lightning_fabric deepspeed megatron fairscale apex "
    "transformer_engine flash_attn xformers bitsandbytes liger_kernel vllm sglang flashinfer datasets tokenizers "
    "sentence_transformers einops numpy PIL ray hydra click fire absl";
constexpr std::string_view kStandardLibrary =
    "contextlib.py threading.py runpy.py functools.py queue.py copy.py typing.py enum.py abc.py dataclasses.py "
    "selectors.py socket.py inspect.py warnings.py weakref.py _weakrefset.py os.py cProfile.py multiprocessing "
    "concurrent importlib asyncio collections logging unittest";
constexpr std::string_view kPartsOfPytorch =
    "/torch/_ /torch/nn/ /torch/autograd/ /torch/optim/ /torch/utils/ /torch/cuda/ /torch/distributed/ /torch/amp/ "
    "/torch/fx/ /torch/jit/ /torch/profiler/ /torch/functional.py /torch/overrides.py";
constexpr std::string_view kMachineryLibraries =
    "libcuda libcupti libcublas libcudnn libcufft libcurand libcusolver libcusparse libcutensor libnvidia libnvrtc "
    "libnccl libgpuwhy libc. libc- libstdc++ libpthread libgomp libomp libkokkos libtorch libc10 ld-linux";
constexpr std::string_view kMachineryFunctions =
    "__ libcudart_static _start std:: thrust:: cub:: cuda:: cutlass:: Kokkos:: RAJA:: camp::";

template <typename Test>
bool any_word(std::string_view words, Test&& test) {
  return std::ranges::any_of(split(words, ' '), test);
}

// torch.compile names the modules that it writes after a hash, in a folder that can be set.
bool is_generated(std::string_view file) {
  constexpr std::size_t kHashedName = 55;
  const std::string_view name = file_name(file);
  return contains(file, "torchinductor_") ||
         (name.size() == kHashedName && name.starts_with('c') &&
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == name.rfind(".py"));
}

}  // namespace

Author author_of_python(std::string_view file) {
  constexpr std::string_view kPackages = "-packages/";
  if (file.starts_with('<'))
    return file == "<stdin>" || contains(file, "ipython-input") ? Author::user : Author::machinery;
  const std::size_t installed = file.rfind(kPackages);
  const std::string_view inside = installed != kNowhere ? file.substr(installed + kPackages.size()) : file;
  const auto is_package = [&](std::string_view name) { return name == inside.substr(0, inside.find('/')); };
  if (is_generated(file) || contains(file, "/gpuwhy_agent/") || any_word(kMachineryPackages, is_package))
    return Author::machinery;
  // PyTorch Geometric writes the code of its layers to temporary files.
  if (file_name(file).starts_with("torch_geometric.")) return Author::library;
  if (installed != kNowhere || any_word(kLibraryPackages, is_package)) return Author::library;
  const bool is_standard =
      contains(file, "/lib/python3") || contains(file, "/lib64/python3") || any_word(kStandardLibrary, is_package);
  const bool only_launches = contains(file, "/bin/") && !file.ends_with(".py");  // what pip writes for a command
  const bool is_pytorch = any_word(kPartsOfPytorch, [&](std::string_view part) { return contains(file, part); });
  return is_standard || only_launches || is_pytorch ? Author::machinery : Author::user;
}

Author author_of_native(std::string_view file, std::string_view function) {
  const std::string name = plain_function(function);
  const bool is_machinery =
      name.empty() || enters_cuda(function) ||
      any_word(kMachineryLibraries, [&](std::string_view start) { return file_name(file).starts_with(start); }) ||
      any_word(kMachineryFunctions, [&](std::string_view start) { return name.starts_with(start); });
  return is_machinery ? Author::machinery : Author::user;
}

bool enters_cuda(std::string_view function) {
  return any_word("cu cuda cublas cudnn cufft cusparse cusolver curand nccl", [&](std::string_view start) {
    return function.starts_with(start) && function.size() > start.size() &&
           std::isupper(static_cast<unsigned char>(function[start.size()])) != 0 && !contains(function, "(");
  });
}

std::string plain_function(std::string_view function) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < function.size(); ++i) {
    const char c = function[i];
    if (depth == 0 && function.substr(i).starts_with(kUnnamed)) {
      i += kUnnamed.size() - 1;
    } else if (c == '<' || c == '(' || c == '{' || c == '[') {
      if (depth++ == 0 && c == '{') name += "lambda";
    } else if (c == '>' || c == ')' || c == '}' || c == ']') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && c == ' ') {
      const std::string_view rest = function.substr(i + 1);
      if (rest.starts_with("const") && (rest.size() == 5 || rest[5] == ':' || rest[5] == ' '))
        i += 5;
      else if (!rest.starts_with('['))
        name.clear();  // what came before was the result type
    } else if (depth == 0) {
      name += c;
    }
  }
  return name;
}

}  // namespace gpuwhy
