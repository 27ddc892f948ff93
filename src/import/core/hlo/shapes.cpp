#include "import/core/hlo/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <limits>

namespace gpuwhy::hlo {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// A type's first number is its width: "bf16", "f8e4m3fn", "c64". 0 if it has none.
int bits_of(std::string_view type) {
  if (type == "pred") return 8;
  type.remove_prefix(std::min(type.find_first_of("0123456789"), type.size()));
  int bits = 0;
  std::from_chars(type.data(), type.data() + type.size(), bits);
  return bits;
}

}  // namespace

double elements_of(const Shape& shape) {
  double count = 1;
  for (const std::int64_t size : shape.dims) count *= size < 0 ? kNotANumber : static_cast<double>(size);
  return count;
}

double bytes_of(const Shape& shape) {
  if (shape.type == "tuple" || shape.type == "token") {
    double bytes = 0;
    for (const Shape& member : shape.members) bytes += bytes_of(member);
    return bytes;
  }
  const int bits = bits_of(shape.type);
  return bits == 0 ? kNotANumber : elements_of(shape) * bits / 8;
}

std::optional<Precision> precision_of(const Shape& shape) {
  const std::string_view type = shape.type;
  if (type == "f64" || type == "c128") return Precision::fp64;
  if (type == "f32" || type == "c64") return Precision::fp32;
  if (type == "f16" || type == "bf16") return Precision::fp16;
  if (type.starts_with("f8") || type.starts_with("f6")) return Precision::fp8;
  if (type.starts_with("f4")) return Precision::fp4;
  return type == "s8" || type == "u8" ? std::optional(Precision::int8) : std::nullopt;
}

const Shape& first_array(const Shape& shape) { return shape.members.empty() ? shape : first_array(shape.members[0]); }

std::string dims_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape.dims, ",")); }

const Instruction* root_of(const Computation& computation) {
  if (computation.instructions.empty()) return nullptr;
  const auto named = std::ranges::find(computation.instructions, computation.root, &Instruction::name);
  return computation.root.empty() || named == computation.instructions.end() ? &computation.instructions.back()
                                                                             : &*named;
}

OperatorInputs inputs_of(const Instruction& instruction) {
  constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
      {"f64", "double"}, {"f32", "float"}, {"f16", "c10::Half"},  {"bf16", "c10::BFloat16"}, {"s64", "long int"},
      {"s32", "int"},    {"pred", "bool"}, {"s8", "signed char"}, {"u8", "unsigned char"}};
  OperatorInputs inputs;
  for (const Operand& operand : instruction.operands) {
    const Shape& shape = first_array(operand.shape);
    Argument& input = inputs.emplace_back(Argument{.type = shape.type, .dims = shape.dims});
    for (const auto& [own, usual] : kTypes) {
      if (own == shape.type) input.type = usual;
    }
  }
  return inputs;
}

}  // namespace gpuwhy::hlo
