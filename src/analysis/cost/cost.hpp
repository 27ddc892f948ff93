// Cost models: the FLOPs and the least memory traffic of one call of an operator, from its shapes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/calculators/gemm.hpp"
#include "analysis/kernels/kernel_class.hpp"
#include "model/timeline.hpp"

namespace gpuwhy {

struct OpCost {
  Category category = Category::unknown;
  std::optional<double> flops;
  std::optional<double> bytes;
  std::optional<Precision> precision;  // of floating-point or quantized operands
  std::string shapes;                  // "[16384,768]x[768,50257]"
  bool rough = false;                  // assumed rather than modelled: dropped if the kernel's time refutes it

  // Matrix math.
  std::optional<GemmShape> gemm;
  std::int64_t unaligned_size = 0;  // a row length that is no multiple of 16 bytes; 0 if there is none
  int cache_width = 0;              // of paged attention: the bytes of one element of its KV cache
  int spatial_dims = 0;             // of a convolution
  bool depthwise = false;           // a convolution within each channel, which tensor cores do little for

  // Streaming operators.
  double elements = 0;       // of the largest operand
  double read_bytes = 0;     // of the largest operand read
  double written_bytes = 0;  // of the result
  double fp32_bytes = 0;     // the part of `bytes` that is FP32
  double fp64_bytes = 0;

  bool known() const { return flops || bytes; }
};

// What a trace does not record of an operator but its surroundings tell.
struct CostHints {
  int element_bytes = 0;             // from the kernel's name, for lists of tensors
  const Argument* result = nullptr;  // the next operator's input, for convolutions without recorded strides
};

// Whether the operator is a matmul, convolution or attention that has a model, whatever its inputs.
bool models_matrix_math(std::string_view op);
// Whether it is such a one that records less than the operators that it may call.
bool wraps_matrix_math(std::string_view op);
// Whether its name says that it reaches into a table or a cache by indices, and so touches only a part of that.
bool reaches_by_index(std::string_view op);
// Whether the operator streams memory in a way that has a model, given the kernel that it launched.
bool models_streaming(std::string_view op, std::string_view kernel);
// Whether it works on whole lists of tensors, as an optimizer's operators do, and their sizes were recorded.
bool models_lists(std::string_view op, const OperatorInputs& inputs);

// Unknown, with the category where the name tells it, if the inputs do not fit the model.
OpCost cost_of(std::string_view op, const OperatorInputs& inputs, const CostHints& hints);

// What its compiler says, with the kernel's name for what that leaves open.
OpCost cost_of(const StatedWork& work, const KernelClass& kernel);

// An estimate for a call of the same operator that took `factor` times as long, on shapes that are not known.
OpCost scaled(const OpCost& cost, double factor);

// For a streaming kernel under an operator that has no model: each tensor argument is touched once.
OpCost cost_of_touching(const OperatorInputs& inputs, Category category);

// For PyTorch's multi-tensor kernels, whose lists are too long for the profiler to record. Unknown for any other.
OpCost cost_from_geometry(std::string_view op, std::string_view kernel, const Geometry& geometry);

}  // namespace gpuwhy
