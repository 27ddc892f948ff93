// Convolutions, counted as the direct algorithm does them whichever one the library picks.
#include <algorithm>
#include <cmath>

#include "analysis/cost/models.hpp"

namespace gpuwhy {
namespace {

constexpr std::int64_t kImageChannels = 4;

bool fits(const std::optional<Tensor>& input, const std::optional<Tensor>& weight) {
  return input && weight && input->rank() >= 3 && input->rank() == weight->rank();
}

// One pass: the forward one, or one of the two gradients.
OpCost pass_cost(const Tensor& input, const Tensor& weight, double output_elements, bool transposed, double passes) {
  OpCost cost{.category = Category::convolution, .precision = input.precision};
  const double filter = weight.elements() / static_cast<double>(weight.dims[0]);
  cost.flops = 2 * passes * filter * (transposed ? input.elements() : output_elements);
  cost.bytes = if_positive(passes * (input.bytes() + weight.bytes() + output_elements * input.element_bytes));
  cost.shapes = format_dims(input.dims) + "*" + format_dims(weight.dims);
  cost.rough = input.element_bytes == 0;  // an NVTX label, which does not say whether it is transposed either
  cost.spatial_dims = static_cast<int>(input.rank()) - 2;
  cost.depthwise = weight.dims[1] == 1 && input.dims[1] > 1;
  if (cost.depthwise) return cost;
  for (const std::int64_t channels : {weight.dims[0], weight.dims[1]}) {
    if (channels > kImageChannels && input.precision && channels % alignment_of(*input.precision) != 0) {
      cost.unaligned_size = channels;
    }
  }
  return cost;
}

// Arguments: input, weight, bias, stride, padding, dilation, transposed, output padding, groups.
std::optional<double> output_elements(const OperatorInputs& inputs, const Tensor& input, const Tensor& weight,
                                      bool transposed) {
  const auto groups = integers_at(inputs, 8);
  if (groups.empty() || integers_at(inputs, 3).empty()) return std::nullopt;
  double elements = 1.0 * input.dims[0] * (transposed ? 1.0 * weight.dims[1] * groups[0] : 1.0 * weight.dims[0]);
  for (std::size_t axis = 2; axis < input.rank(); ++axis) {
    const auto along = [&](std::size_t position, double usual) {
      const auto values = integers_at(inputs, position);
      return values.empty() ? usual : static_cast<double>(values[std::min(axis - 2, values.size() - 1)]);
    };
    const double stride = std::max(along(3, 1), 1.0);
    const double reach = along(5, 1) * static_cast<double>(weight.dims[axis] - 1) + 1 - 2 * along(4, 0);
    const auto size = static_cast<double>(input.dims[axis]);
    elements *= transposed ? (size - 1) * stride + reach + along(7, 0) : std::floor((size - reach) / stride) + 1;
  }
  return if_positive(elements);
}

OpCost forward_cost(const OperatorInputs& inputs, const CostHints& hints) {
  const auto input = tensor_at(inputs, 0);
  const auto weight = tensor_at(inputs, 1);
  if (!fits(input, weight)) return {.category = Category::convolution};
  const bool transposed = integers_at(inputs, 6) == std::vector<std::int64_t>{1};
  std::optional<double> elements = output_elements(inputs, *input, *weight, transposed);
  if (const auto result = !elements && hints.result ? tensor_at({*hints.result}, 0) : std::nullopt) {
    const bool is_output =
        result->rank() == input->rank() && result->dims[0] == input->dims[0] && result->dims[1] == weight->dims[0];
    if (is_output) elements = result->elements();
  }
  return elements ? pass_cost(*input, *weight, *elements, transposed, 1) : OpCost{.category = Category::convolution};
}

OpCost backward_cost(const OperatorInputs& inputs, std::size_t gradient_at, std::size_t input_at) {
  const auto gradient = tensor_at(inputs, gradient_at);
  const auto input = tensor_at(inputs, input_at);
  const auto weight = tensor_at(inputs, 2);
  if (!fits(input, weight) || !fits(gradient, weight)) return {.category = Category::convolution};
  // The last argument says which gradients are wanted. Where it was not recorded, only images need none.
  const auto wanted = integers_at(inputs, inputs.size() - 1);
  const std::int64_t passes = wanted.size() >= 2 ? wanted[0] + wanted[1] : input->dims[1] <= kImageChannels ? 1 : 2;
  const bool transposed = gradient_at == 0 && integers_at(inputs, 7) == std::vector<std::int64_t>{1};
  return pass_cost(*input, *weight, gradient->elements(), transposed, static_cast<double>(passes));
}

}  // namespace

std::optional<OpCost> convolution_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints) {
  if (op == "aten::_convolution" || op == "aten::convolution") return forward_cost(inputs, hints);
  if (op == "aten::convolution_backward") return backward_cost(inputs, 0, 1);
  if (op == "aten::cudnn_convolution_backward" || op == "aten::miopen_convolution_backward") {
    return backward_cost(inputs, 1, 0);
  }
  return std::nullopt;
}

}  // namespace gpuwhy
