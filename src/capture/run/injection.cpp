#include "capture/run/injection.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/nvidia/cupti/library.hpp"
#include "record/wire.hpp"

namespace gpuwhy::run {
namespace {

constexpr const char* kCudaVariable = "CUDA_INJECTION64_PATH";
constexpr const char* kNvtxVariable = "NVTX_INJECTION64_PATH";
constexpr std::string_view kLibraryName = "libgpuwhy_inject.so";

// The library of another tool that the variable names, if any.
std::optional<std::string> foreign_library(const char* variable) {
  const std::string path = environment(variable);
  return path.empty() || path.ends_with(kLibraryName) ? std::nullopt : std::optional(path);
}

}  // namespace

std::optional<Obstacle> obstacle_to_injection() {
  if (const std::optional<std::string> other = foreign_library(kCudaVariable)) {
    return Obstacle{"another profiler is set to load into the program (" + *other + ")",
                    std::string("unset ") + kCudaVariable};
  }
  if (const std::string path = own_library(kLibraryName); access(path.c_str(), R_OK) != 0) {
    return Obstacle{path + " is missing", "install or copy gpuwhy with its lib folder"};
  }
  return std::nullopt;
}

Variables injection_variables(const std::string& program, const std::string& socket, bool with_agent) {
  const std::string library = own_library(kLibraryName);
  Variables variables{{kCudaVariable, library},
                      {record::kSocketVariable, socket},
                      {record::kCuptiFoldersVariable, join(cupti_folders(program), ":")}};
  if (!foreign_library(kNvtxVariable)) variables.emplace_back(kNvtxVariable, library);
  if (!with_agent) variables.emplace_back(record::kNoPythonVariable, "1");
  return variables;
}

void refuse_injection() {
  unsetenv(kCudaVariable);
  unsetenv(kNvtxVariable);
}

}  // namespace gpuwhy::run
