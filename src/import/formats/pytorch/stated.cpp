#include "import/formats/pytorch/stated.hpp"

#include <set>

#include "base/text.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::pytorch {
namespace {

std::optional<double> stated_amount(std::string_view text, double unit) {
  constexpr double kMost = 1e24;
  const std::optional<Quantity> number = parse_quantity(text);
  if (!number || !number->unit.empty() || number->value <= 0 || number->value > kMost / unit) return std::nullopt;
  return number->value * unit;
}

// Of the tensors with at least `rank` dimensions, widest first.
std::set<Precision> precisions_in(const OperatorInputs& inputs, std::size_t rank) {
  std::set<Precision> found;
  for (const Argument& input : inputs) {
    if (input.dims.size() < rank) continue;
    if (input.type == "double") found.insert(Precision::fp64);
    if (input.type == "float") found.insert(Precision::fp32);
    if (input.type == "c10::Half" || input.type == "c10::BFloat16") found.insert(Precision::fp16);
    if (input.type.starts_with("c10::Float8")) found.insert(Precision::fp8);
    if (input.type == "signed char") found.insert(Precision::int8);
  }
  return found;
}

// Inductor counts the FLOPs of these three only, and names a kernel after the operators fused into it.
StatedWork::Math math_named(std::string_view op) {
  if (contains(op, "attention")) return StatedWork::Math::attention;
  return contains(op, "convolution") ? StatedWork::Math::convolution : StatedWork::Math::matmul;
}

}  // namespace

std::optional<StatedWork> parse_stated(const StatedText& text, std::string_view op, const OperatorInputs& inputs) {
  if (contains(op, "flex_")) return std::nullopt;  // its mask, which skips whole blocks, is data
  StatedWork work{.flops = stated_amount(text[0], 1), .bytes = stated_amount(text[1], 1e9)};
  // A template does matrix math, so its bytes alone would make it look bound by memory.
  if (!work.flops && (!work.bytes || op.starts_with("triton_tem"))) return std::nullopt;
  if (work.flops) work.math = math_named(op);
  // Scales and results may be wider than the matrices that are multiplied.
  const std::set<Precision> precisions = precisions_in(inputs, work.flops ? 2 : 1);
  if (work.flops ? !precisions.empty() : precisions.size() == 1) work.precision = *precisions.rbegin();
  return work;
}

}  // namespace gpuwhy::pytorch
