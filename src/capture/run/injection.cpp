#include "capture/run/injection.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.hpp"
#include "capture/nvidia/cupti/folders.hpp"
#include "record/wire.hpp"

namespace gpuwhy::run {
namespace {

constexpr const char* kCudaVariable = "CUDA_INJECTION64_PATH";
constexpr const char* kNvtxVariable = "NVTX_INJECTION64_PATH";
constexpr std::string_view kLibraryName = "libgpuwhy_inject.so";

// The library of another tool that the variable names, if any.
std::optional<std::string> foreign_library(const char* variable) {
  const char* path = std::getenv(variable);
  if (path == nullptr || *path == '\0' || std::string_view(path).ends_with(kLibraryName)) return std::nullopt;
  return path;
}

std::string injected_library_path() {
  std::error_code ignored;  // the library is then reported as missing
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib/gpuwhy" /
         kLibraryName;
}

}  // namespace

std::optional<Obstacle> obstacle_to_injection() {
  if (const std::optional<std::string> other = foreign_library(kCudaVariable)) {
    return Obstacle{"another profiler is set to load into the program (" + *other + ")",
                    std::string("unset ") + kCudaVariable};
  }
  if (const std::string path = injected_library_path(); access(path.c_str(), R_OK) != 0) {
    return Obstacle{path + " is missing", "install or copy gpuwhy with its lib folder"};
  }
  return std::nullopt;
}

Variables injection_variables(const std::string& program, const std::string& socket) {
  const std::string library = injected_library_path();
  Variables variables{{kCudaVariable, library},
                      {record::kSocketVariable, socket},
                      {record::kCuptiFoldersVariable, join(cupti_folders(program), ":")}};
  if (!foreign_library(kNvtxVariable)) variables.emplace_back(kNvtxVariable, library);
  return variables;
}

void refuse_injection() {
  unsetenv(kCudaVariable);
  unsetenv(kNvtxVariable);
}

}  // namespace gpuwhy::run
