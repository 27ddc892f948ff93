#pragma once

#include <optional>
#include <string>

#include "import/core/hlo/hlo.hpp"

namespace gpuwhy::hlo {

double elements_of(const Shape& shape);
// Of all its members. NaN, which spreads through sums, if a type is unknown.
double bytes_of(const Shape& shape);
// Of floating-point and quantized numbers.
std::optional<Precision> precision_of(const Shape& shape);
// The shape itself, or the first array in a tuple.
const Shape& first_array(const Shape& shape);
std::string dims_text(const Shape& shape);  // "[16384,768]"

const Instruction* root_of(const Computation& computation);  // null if it is empty

}  // namespace gpuwhy::hlo
