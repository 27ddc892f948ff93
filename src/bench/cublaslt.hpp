// The part of cuBLASLt that we call, loaded at run time. It is declared here because cublasLt.h comes only with a
// package of 400 MB. The values are those of that header in CUDA 12 and 13.
#pragma once

#include <library_types.h>

#include <array>
#include <cstdint>

#include "capture/nvidia/cuda/driver.hpp"
#include "capture/shared_library.hpp"

namespace gpuwhy::bench {

// This GPU or host lacks something that one measurement needs.
class Unsupported : public Error {
 public:
  Unsupported(const std::string& cause, std::string remedy) : Error(cause, std::move(remedy), Exit::unavailable) {}
};

// The warning for a measurement that `error` prevented.
inline std::string skipped(const std::string& name, const Error& error) {
  return "Skipped " + name + ": " + error.what() + "; " + error.remedy() + ".";
}

namespace lt {

enum class Status : int { success = 0, alloc_failed = 3, arch_mismatch = 8, not_supported = 15 };
enum class Compute : int { fp32 = 68, fp64 = 70, tf32 = 77 };
enum class Attribute : int {
  transpose_a = 3,      // of an operation: int32
  transpose_b = 4,      //
  batch_count = 5,      // of a layout: int32
  batch_stride = 6,     // int64, in elements
  workspace_bytes = 1,  // of a preference: uint64
  tile = 1,             // of an algorithm: uint32
  split_k = 2,          // int32
};

using Object = void*;  // a handle, operation, layout or preference
using Algorithm = std::array<std::uint64_t, 8>;

struct Suggestion {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  Status state;
  float waves;
  std::array<int, 4> reserved;
};

// From $GPUWHY_CUBLASLT if that is set; else from the loader's path, the active Python environment or a toolkit.
// Throws Unsupported.
Symbol need(const char* name);

struct Api {
  using Destroy = Status(Object);
  using Set = Status(Object, Attribute, const void* value, std::size_t bytes);

  Status (*create)(Object*) = need("cublasLtCreate");
  Destroy* destroy = need("cublasLtDestroy");
  Status (*create_operation)(Object*, Compute, cudaDataType scale) = need("cublasLtMatmulDescCreate");
  Destroy* destroy_operation = need("cublasLtMatmulDescDestroy");
  Set* set_operation = need("cublasLtMatmulDescSetAttribute");
  Status (*create_layout)(Object*, cudaDataType, std::uint64_t rows, std::uint64_t columns,
                          std::int64_t leading) = need("cublasLtMatrixLayoutCreate");
  Destroy* destroy_layout = need("cublasLtMatrixLayoutDestroy");
  Set* set_layout = need("cublasLtMatrixLayoutSetAttribute");
  Status (*create_preference)(Object*) = need("cublasLtMatmulPreferenceCreate");
  Destroy* destroy_preference = need("cublasLtMatmulPreferenceDestroy");
  Set* set_preference = need("cublasLtMatmulPreferenceSetAttribute");
  Status (*suggest)(Object handle, Object operation, Object a, Object b, Object c, Object d, Object preference,
                    int wanted, Suggestion* suggestions, int* count) = need("cublasLtMatmulAlgoGetHeuristic");
  Status (*describe)(const Algorithm*, Attribute, void* value, std::size_t bytes,
                     std::size_t* written) = need("cublasLtMatmulAlgoConfigGetAttribute");
  Status (*matmul)(Object handle, Object operation, const void* alpha, const void* a, Object a_layout, const void* b,
                   Object b_layout, const void* beta, const void* c, Object c_layout, void* d, Object d_layout,
                   const Algorithm*, void* workspace, std::size_t workspace_bytes, CUstream) = need("cublasLtMatmul");
  const char* (*status_text)(Status) = need("cublasLtGetStatusString");
};

// Loaded on first use. Throws Unsupported.
const Api& api();

// Throws Unsupported, GpuOutOfMemory or Error unless the call succeeded.
void check(Status status);

}  // namespace lt
}  // namespace gpuwhy::bench
