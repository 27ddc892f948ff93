// Finding and loading CUPTI, which comes with a toolkit or a Python package and not with the driver.
// Also compiled into the injected library, so it needs only the standard library.
#pragma once

#include <cupti_result.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "capture/shared_library.hpp"

// Declares a member that calls `symbol`, in a struct that has a SharedLibrary named `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is the name being declared
#define GPUWHY_CUPTI(member, symbol) CuptiCall<decltype(symbol)> member = {library, #symbol}

namespace gpuwhy {

inline constexpr std::uint32_t kCupti12_0 = 18;  // values of cuptiGetVersion
inline constexpr std::uint32_t kCupti12_6 = 24;
inline constexpr std::uint32_t kCupti13_0 = 130000;
inline constexpr const char* kHowToGetCupti =
    "install it with pip (nvidia-cuda-cupti, or nvidia-cuda-cupti-cu12 for CUDA 12), or name its file in GPUWHY_CUPTI";

template <typename Function>
using CuptiCall = LibraryCall<Function, CUPTI_ERROR_API_NOT_IMPLEMENTED>;

struct CuptiLibrary {
  SharedLibrary library;
  std::string path;
  std::uint32_t version = 0;

  std::string describe(CUptiResult result) const;
};

// The folders of a Python environment's site-packages in which NVIDIA's packages put CUPTI.
std::vector<std::string> cupti_folders_in(const std::string& site_packages);

// The folders that may hold CUPTI, best first: those of the Python environment that `program` belongs to, if it is
// given, then those of the active environment, the loader's and the toolkit's. Not in the injected library.
std::vector<std::string> cupti_folders(const std::string& program = "");

// Nothing unless the file is CUPTI 12 or later.
std::optional<CuptiLibrary> load_cupti_file(const std::string& path);

// Loads the CUPTI that this process already has; else the file that $GPUWHY_CUPTI names, if it is set; else the first
// that the driver can serve, from beside the process's own libraries, from `folders`, or from the loader's path.
std::optional<CuptiLibrary> load_cupti(const std::vector<std::string>& folders, std::optional<int> cuda_version);

}  // namespace gpuwhy
