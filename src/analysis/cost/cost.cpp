#include "analysis/cost/cost.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cost/models.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

std::optional<OpCost> matrix_math_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints) {
  if (auto cost = matmul_cost(op, inputs)) return cost;
  if (auto cost = convolution_cost(op, inputs, hints)) return cost;
  return attention_cost(op, inputs);
}

}  // namespace

bool models_matrix_math(std::string_view op) { return matrix_math_cost(op, {}, {}).has_value(); }

bool reaches_by_index(std::string_view op) {
  constexpr std::string_view kWords[] = {"index", "embedding", "gather", "scatter", "lookup", "cache", "nll_loss"};
  return op == "aten::take" || op == "aten::put_" ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return contains(op, word); });
}

bool models_streaming(std::string_view op, std::string_view kernel) {
  if (streaming_cost(op, {}, {})) return true;
  const bool pointwise = contains(kernel, "elementwise_kernel") && !contains(kernel, "index") &&
                         !contains(kernel, "scatter") && !contains(kernel, "unfold");
  return pointwise && pytorch::is_aten(op) && !models_matrix_math(op) && !reaches_by_index(op);
}

OpCost cost_of(std::string_view op, const OperatorInputs& inputs, const CostHints& hints) {
  if (auto cost = matrix_math_cost(op, inputs, hints)) return *cost;
  if (auto cost = streaming_cost(op, inputs, hints)) return *cost;
  if (auto cost = list_cost(op, inputs, hints)) return *cost;
  return pointwise_cost(op, inputs);
}

OpCost cost_of(const StatedWork& work, const KernelClass& kernel) {
  constexpr Category kOfMath[] = {Category::unknown, Category::matmul, Category::convolution, Category::attention};
  OpCost cost{.category = kOfMath[static_cast<int>(work.math)],
              .flops = work.flops,
              .bytes = work.bytes,
              .precision = work.precision,
              .shapes = work.shapes};
  if (work.bmnk) {
    const auto [batch, m, n, k] = *work.bmnk;
    cost.gemm = GemmShape{.m = m, .n = n, .k = k, .batch = batch};
  }
  if (work.math != StatedWork::Math::none) return cost;
  cost.category = kernel.category == Category::unknown && work.bytes ? Category::elementwise : kernel.category;
  if (work.precision == Precision::fp32) cost.fp32_bytes = work.bytes.value_or(0);
  if (work.precision == Precision::fp64) cost.fp64_bytes = work.bytes.value_or(0);
  return cost;
}

bool models_lists(std::string_view op, const OperatorInputs& inputs) { return list_cost(op, inputs, {}).has_value(); }

OpCost scaled(const OpCost& cost, double factor) {
  if (!cost.known() || !std::isfinite(factor)) return {.category = cost.category};
  OpCost like = cost;
  like.shapes = "about " + cost.shapes;
  like.rough = true;
  like.gemm.reset();
  like.unaligned_size = 0;
  for (std::optional<double>* amount : {&like.flops, &like.bytes}) {
    if (*amount) **amount *= factor;
  }
  for (double* amount : {&like.elements, &like.read_bytes, &like.written_bytes, &like.fp32_bytes, &like.fp64_bytes}) {
    *amount *= factor;
  }
  return like;
}

OpCost cost_of_touching(const OperatorInputs& inputs, Category category) {
  OpCost cost{.category = category, .rough = true};
  double bytes = 0;
  for (const Tensor& tensor : tensors_in(inputs)) {
    bytes += tensor.bytes();
    if (tensor.precision == Precision::fp32) cost.fp32_bytes += tensor.bytes();
    if (tensor.elements() <= cost.elements) continue;
    cost.elements = tensor.elements();
    cost.read_bytes = cost.written_bytes = tensor.bytes();
    cost.shapes = format_dims(tensor.dims);
  }
  cost.bytes = if_positive(bytes);
  return cost;
}

OpCost cost_from_geometry(std::string_view op, std::string_view kernel, const Geometry& geometry) {
  // Each block takes one chunk of one tensor. A launch ends at 320 blocks or when its table of tensors is full; only
  // in the first case are most chunks whole.
  constexpr double kChunkElements = 65536;
  constexpr double kFullLaunch = 300;
  constexpr std::string_view kLists = "ListMetadata<";
  const auto at = kernel.find(kLists);
  if (!contains(kernel, "multi_tensor_apply") || at == std::string_view::npos || geometry.blocks() < kFullLaunch) {
    return {};
  }
  const std::string_view arguments = kernel.substr(at, kernel.find('>', at) - at);
  const double lists = parse_number(arguments.substr(arguments.size() - 1)).value_or(0);
  // A fused optimizer rewrites every list but the gradients; another in-place operator rewrites its first.
  const double accesses = contains(kernel, "FusedOptimizer") ? 2 * lists - 1 : lists + (op.ends_with('_') ? 1 : 0);
  const double list_bytes = geometry.blocks() * kChunkElements * classify_kernel(kernel).element_bytes;
  return {.category = Category::optimizer, .bytes = if_positive(accesses * list_bytes), .rough = true};
}

}  // namespace gpuwhy
