#include "bench/cublaslt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuwhy::bench::lt {
namespace {

std::vector<std::string> candidates() {
  if (const std::string chosen = environment("GPUWHY_CUBLASLT"); !chosen.empty()) return {chosen};
  std::vector<std::string> prefixes{environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"), environment("CUDA_HOME")};
  // An environment is often made active only by being on the path.
  const std::string search_path = environment("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (folder.starts_with('/') && folder.ends_with("/bin")) prefixes.emplace_back(folder.substr(0, folder.size() - 4));
  }
  prefixes.emplace_back("/usr/local/cuda");

  std::vector<std::string> paths;
  for (const std::string file : {"libcublasLt.so.13", "libcublasLt.so.12"}) {
    paths.push_back(file);
    for (const std::string& prefix : prefixes) {
      if (prefix.empty()) continue;
      for (const char* folder : {"lib/python3*/*-packages/nvidia/*/lib", "lib64", "lib"}) {
        std::ranges::copy(paths_matching(fmt::format("{}/{}/{}", prefix, folder, file)), std::back_inserter(paths));
      }
    }
  }
  return paths;
}

SharedLibrary open_library() {
  std::string failure;
  for (const std::string& path : candidates()) {
    SharedLibrary library(path);
    if (library) return library;
    if (failure.empty()) failure = library.failure();
  }
  throw Unsupported(fmt::format("cuBLASLt was not found ({})", failure),
                    "activate a Python environment that has PyTorch or nvidia-cublas, or set GPUWHY_CUBLASLT");
}

}  // namespace

Symbol need(const char* name) {
  static const SharedLibrary library = open_library();
  if (void* address = library.find<void>(name)) return {address};
  throw Unsupported(fmt::format("cuBLASLt lacks {}", name), "use that of CUDA 12 or 13");
}

const Api& api() {
  static const Api loaded{};
  return loaded;
}

void check(Status status) {
  if (status == Status::success) return;
  const std::string cause = fmt::format("cuBLASLt failed: {}", api().status_text(status));
  if (status == Status::alloc_failed) throw GpuOutOfMemory(cause);
  if (status == Status::not_supported || status == Status::arch_mismatch) {
    throw Unsupported(cause, "this GPU or this version of the library cannot do that matmul");
  }
  throw Error(cause, "check that the library suits the driver, or name another in GPUWHY_CUBLASLT", Exit::unavailable);
}

}  // namespace gpuwhy::bench::lt
