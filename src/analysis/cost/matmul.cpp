// Matrix products. A bias adds no FLOPs worth counting.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/cost/models.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

enum class Form {
  plain,    // [..., M, K] x [..., K, N], or a vector in the place of either
  grouped,  // a 2-D operand is cut into groups, each of which meets its own slice of the other
  linear,   // the second operand is [N, K]
  packed,   // the weights are packed into integers, and only the scales after them keep the number of columns
};

struct MatmulOp {
  std::string_view name;
  std::size_t first;  // the position of the left operand; the right one follows it
  Form form = Form::plain;
};

constexpr MatmulOp kMatmulOps[] = {
    {"aten::mm", 0},
    {"aten::bmm", 0},
    {"aten::mv", 0},
    {"aten::dot", 0},
    {"aten::addmm", 1},
    {"aten::addmm_", 1},
    {"aten::_addmm_activation", 1},
    {"aten::baddbmm", 1},
    {"aten::baddbmm_", 1},
    {"aten::addbmm", 1},
    {"aten::addmv", 1},
    {"aten::addmv_", 1},
    {"aten::_scaled_mm", 0},
    {"aten::_scaled_mm_v2", 0},
    {"aten::_scaled_addmm", 1},
    {"aten::_scaled_addmm_", 1},
    {"aten::_int_mm", 0},
    {"aten::_weight_int4pack_mm", 0, Form::packed},
    {"aten::_weight_int8pack_mm", 0, Form::packed},
    {"aten::_grouped_mm", 0, Form::grouped},
    {"aten::_scaled_grouped_mm", 0, Form::grouped},
    {"aten::_scaled_grouped_mm_v2", 0, Form::grouped},
    // vLLM's and SGLang's own.
    {"_C::cutlass_scaled_mm", 1},
    {"_C::cutlass_scaled_mm_azp", 1},
    {"_C::cutlass_scaled_fp4_mm", 1, Form::linear},
    {"_C::marlin_gemm", 0, Form::packed},
    {"_C::gptq_marlin_gemm", 0, Form::packed},
    {"_C::machete_mm", 0, Form::packed},
    {"_C::awq_gemm", 0, Form::packed},
    {"_C::gptq_gemm", 0, Form::packed},
    {"sgl_kernel::gptq_marlin_gemm", 0, Form::packed},
    {"sgl_kernel::fp8_scaled_mm", 0},
    {"sgl_kernel::int8_scaled_mm", 0},
    {"sgl_kernel::fp8_blockwise_scaled_mm", 0},
    {"vllm::rocm_aiter_gemm_a8w8_blockscale", 0, Form::linear},
    {"vllm::rocm_unquantized_gemm", 0, Form::linear},
};

// The distance between an operand's rows, or between its columns if it is stored transposed.
std::int64_t leading_size(const Tensor& matrix) {
  if (matrix.rank() < 2 || matrix.last(1) == 1 || matrix.last(2) == 1) return 0;
  if (matrix.strides.empty()) return matrix.last();
  return std::max(matrix.strides[matrix.rank() - 1], matrix.strides[matrix.rank() - 2]);
}

std::int64_t unaligned_size(const Tensor& a, const Tensor& b, const GemmShape& shape) {
  if (!a.precision || shape.m == 1 || shape.n == 1) return 0;
  for (const std::int64_t size : {shape.n, leading_size(a), leading_size(b)}) {
    if (size > 1 && size % alignment_of(*a.precision) != 0) return size;
  }
  return 0;
}

OpCost product_cost(const Tensor& a, const Tensor& b, Form form) {
  OpCost cost{.category = Category::matmul};
  if (a.rank() == 0 || b.rank() == 0) return cost;
  GemmShape shape{.m = a.rank() > 1 ? a.last(2) : 1, .n = b.rank() > 1 ? b.last() : 1, .k = a.last()};
  std::int64_t inner = b.rank() > 1 ? b.last(2) : b.last();
  if (form == Form::linear) std::swap(shape.n, inner);
  if (inner != shape.k) return cost;
  const auto matrices = static_cast<std::int64_t>(a.elements()) / (shape.m * shape.k);
  if (form == Form::linear) shape.m *= matrices;
  if (b.rank() > 2) shape.batch = matrices;
  if (a.precision == Precision::fp4) shape.k *= 2;  // two values to a byte

  cost.flops = shape.flops();
  // Narrow operands give a 16-bit result.
  const double result_bytes = 1.0 * shape.m * shape.n * shape.batch * std::max(a.element_bytes, 2);
  // Each row or column of the flat operand meets one expert, so a few cannot reach them all.
  const auto reached = [&](const Tensor& stacked, const Tensor& flat, std::int64_t lines) {
    const bool cut = form == Form::grouped && stacked.rank() == 3 && flat.rank() == 2;
    return cut ? std::min(static_cast<double>(lines) / static_cast<double>(stacked.dims[0]), 1.0) : 1;
  };
  if (a.element_bytes > 0) {
    cost.bytes = reached(a, b, shape.n) * a.bytes() + reached(b, a, shape.m) * b.bytes() + result_bytes;
  }
  cost.precision = a.precision;
  cost.shapes = format_dims(a.dims) + "x" + format_dims(b.dims);
  if (form != Form::grouped) cost.gemm = shape;
  if (form == Form::plain) cost.unaligned_size = unaligned_size(a, b, shape);
  return cost;
}

// Weights of 2 to 8 bits, which the kernel widens to the type of the activations.
OpCost packed_cost(const OperatorInputs& inputs) {
  OpCost cost{.category = Category::matmul};
  const std::vector<Tensor> tensors = tensors_in(inputs);
  const auto is_packed = [](const Tensor& each) { return each.precision.value_or(Precision::int8) == Precision::int8; };
  if (tensors.size() < 3) return cost;
  const Tensor& a = tensors[0];
  const auto weights = std::find_if(tensors.begin() + 1, tensors.end(), is_packed);
  const auto scales = std::find_if_not(weights, tensors.end(), is_packed);
  if (scales == tensors.end()) return cost;
  const GemmShape shape{.m = static_cast<std::int64_t>(a.elements()) / a.last(),
                        .n = scales->rank() == 3 ? scales->dims[1] : scales->last(),
                        .k = a.last()};
  const double bits = 8 * weights->bytes() / static_cast<double>(shape.k) / static_cast<double>(shape.n);
  if (bits < 2 || bits > 8) return cost;
  double bytes = a.bytes() + static_cast<double>(shape.m) * static_cast<double>(shape.n) * 2;
  for (auto each = weights; each != tensors.end(); ++each) bytes += each->bytes();
  cost.flops = shape.flops();
  cost.bytes = bytes;
  cost.precision = a.precision;
  cost.shapes = fmt::format("{}x[{},{}] of {:.0f} bits", format_dims(a.dims), shape.k, shape.n, bits);
  cost.gemm = shape;
  return cost;
}

// Traffic beyond two operands and one result of their width.
double further_bytes(const MatmulOp& op, const OperatorInputs& inputs, const Tensor& a, const Tensor& b) {
  const double results = a.elements() / static_cast<double>(a.last()) * static_cast<double>(b.last());
  if (op.name == "aten::_int_mm") return 2 * results;  // 32 bits each
  if (op.form == Form::grouped && a.rank() == 2 && b.rank() == 2) {
    // The inner dimension is cut, so each group has a whole result.
    const auto offsets = tensor_at(inputs, op.name.ends_with("_v2") ? 8 : contains(op.name, "scaled") ? 4 : 2);
    return offsets ? (offsets->elements() - 1) * results * std::max(a.element_bytes, 2) : 0;
  }
  const auto addend = op.first == 1 && pytorch::is_aten(op.name) ? tensor_at(inputs, 0) : std::nullopt;
  // The overloads that take the result's type have it before beta. Those with `out` have as many arguments.
  const bool has_type = inputs.size() == 6 && op.name != "aten::_addmm_activation" && !tensor_at(inputs, 5);
  const std::size_t place = op.name.starts_with("aten::_scaled_addmm") ? 10 : has_type ? 4 : 3;
  const std::optional<double> beta = inputs.size() > place ? parse_number(inputs[place].value) : std::nullopt;
  return addend && addend->elements() == results && beta.value_or(0) != 0 ? addend->bytes() : 0;
}

// Every weight of every layer meets every token once; the backward pass does that twice.
OpCost recurrent_cost(const OperatorInputs& inputs, double passes) {
  OpCost cost{.category = Category::matmul};
  const auto input = tensor_at(inputs, 0);
  const auto weights = tensor_at(inputs, 3);
  if (!input || !weights || input->rank() < 2) return cost;
  cost.flops = 2 * passes * weights->elements() * input->elements() / static_cast<double>(input->last());
  cost.bytes = if_positive(passes * (input->bytes() + weights->bytes()));
  cost.precision = input->precision;
  cost.shapes = format_dims(input->dims);
  return cost;
}

}  // namespace

std::optional<OpCost> matmul_cost(std::string_view op, const OperatorInputs& inputs) {
  if (op == "aten::_cudnn_rnn") return recurrent_cost(inputs, 1);
  if (op == "aten::_cudnn_rnn_backward") return recurrent_cost(inputs, 2);
  for (const MatmulOp& row : kMatmulOps) {
    if (row.name != op) continue;
    if (row.form == Form::packed) return packed_cost(inputs);
    auto a = tensor_at(inputs, row.first);
    const auto b = tensor_at(inputs, row.first + 1);
    if (a && contains(op, "fp4")) a->precision = Precision::fp4;  // held in plain bytes
    OpCost cost = a && b ? product_cost(*a, *b, row.form) : OpCost{.category = Category::matmul};
    if (cost.bytes) *cost.bytes += further_bytes(row, inputs, *a, *b);
    return cost;
  }
  return std::nullopt;
}

}  // namespace gpuwhy
