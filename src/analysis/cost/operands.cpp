#include "analysis/cost/operands.hpp"

#include <cmath>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr double kLargestValue = 1e9;

struct ElementType {
  std::string_view name;  // or its beginning
  int bytes;
  std::optional<Precision> precision;
};

constexpr ElementType kTypes[] = {
    {"float", 4, Precision::fp32},
    {"double", 8, Precision::fp64},
    {"c10::Half", 2, Precision::fp16},
    {"c10::BFloat16", 2, Precision::fp16},
    {"c10::Float8", 1, Precision::fp8},
    {"c10::Float4", 1, Precision::fp4},
    {"c10::complex<float", 8, {}},
    {"c10::complex<double", 16, {}},
    {"signed char", 1, Precision::int8},
    {"unsigned char", 1, {}},
    {"bool", 1, {}},
    {"short", 2, {}},
    {"int", 4, {}},
    {"unsigned int", 4, {}},
    {"long", 8, {}},
    {"__int64", 8, {}},
};

}  // namespace

double Tensor::elements() const {
  double product = 1;
  for (const std::int64_t size : dims) product *= static_cast<double>(size);
  return product;
}

double Tensor::bytes() const {
  double product = element_bytes;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (strides.empty() || strides[i] != 0) product *= static_cast<double>(dims[i]);
  }
  return product;
}

std::optional<Tensor> tensor_at(const OperatorInputs& inputs, std::size_t position) {
  if (position >= inputs.size()) return std::nullopt;
  const Argument& argument = inputs[position];
  Tensor tensor{.dims = argument.dims};
  if (argument.strides.size() == argument.dims.size()) tensor.strides = argument.strides;
  for (const ElementType& type : kTypes) {
    if (!argument.type.starts_with(type.name)) continue;
    tensor.element_bytes = type.bytes;
    tensor.precision = type.precision;
  }
  if (tensor.dims.empty() && tensor.element_bytes == 0) return std::nullopt;
  for (const std::int64_t size : tensor.dims) {
    if (size <= 0) return std::nullopt;
  }
  return tensor.elements() <= kMostElements ? std::optional(tensor) : std::nullopt;
}

std::vector<Tensor> tensors_in(const OperatorInputs& inputs) {
  std::vector<Tensor> tensors;
  for (std::size_t position = 0; position < inputs.size(); ++position) {
    if (auto tensor = tensor_at(inputs, position); tensor && tensor->rank() > 0) tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

double elements_in(const Argument& list) {
  double elements = 0;
  for (const auto& dims : list.list_dims) {
    if (const auto member = tensor_at({Argument{.dims = dims}}, 0)) elements += member->elements();
  }
  return elements;
}

int member_bytes(const Argument& list, int otherwise) {
  const std::optional<Tensor> member = tensor_at({Argument{.type = list.list_type}}, 0);
  return member ? member->element_bytes : otherwise;
}

std::vector<std::int64_t> integers_at(const OperatorInputs& inputs, std::size_t position) {
  if (position >= inputs.size()) return {};
  std::string_view text = inputs[position].value;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<std::int64_t> values;
  for (const std::string_view item : split(text, ',')) {
    const std::string_view word = trim(item);
    const std::optional<double> number = word == "True" ? 1 : word == "False" ? 0 : parse_number(word);
    if (!number || std::abs(*number) > kLargestValue) return {};
    values.push_back(static_cast<std::int64_t>(*number));
  }
  return values;
}

std::string format_dims(const std::vector<std::int64_t>& dims) {
  std::string text;
  for (const std::int64_t size : dims) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace gpuwhy
