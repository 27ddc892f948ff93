// An operator's recorded arguments, read as tensors and values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/timeline.hpp"

namespace gpuwhy {

inline constexpr double kMostElements = 1e13;

struct Tensor {
  std::vector<std::int64_t> dims;
  std::vector<std::int64_t> strides;  // empty if not recorded
  int element_bytes = 0;              // 0 if the type was not recorded
  std::optional<Precision> precision;

  std::size_t rank() const { return dims.size(); }
  // Counted from the end: 1 is the last.
  std::int64_t last(std::size_t place = 1) const { return dims[dims.size() - place]; }
  double elements() const;
  // An expanded dimension is stored once.
  double bytes() const;
};

// Empty if that argument is missing, is no tensor, holds nothing, or has an impossible size.
std::optional<Tensor> tensor_at(const OperatorInputs& inputs, std::size_t position);
// Those that have dimensions, in order.
std::vector<Tensor> tensors_in(const OperatorInputs& inputs);
// Of a list of tensors: their elements, and the size of one, which is `otherwise` if their type was not recorded.
double elements_in(const Argument& list);
int member_bytes(const Argument& list, int otherwise);
// A recorded number, Boolean or list of them; empty if the value was not recorded.
std::vector<std::int64_t> integers_at(const OperatorInputs& inputs, std::size_t position);

std::string format_dims(const std::vector<std::int64_t>& dims);  // [16,1024]

// Sizes come from types that a trace may lack, and then they are unknown rather than 0.
inline std::optional<double> if_positive(double amount) { return amount > 0 ? std::optional(amount) : std::nullopt; }

}  // namespace gpuwhy
