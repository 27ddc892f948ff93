#include "import/core/hlo/math.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "import/core/hlo/shapes.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::hlo {
namespace {

using Math = StatedWork::Math;
using Operands = std::span<const Shape* const>;

// What follows a key in a backend's configuration, be it JSON ("k":["1"]) or an MLIR dictionary (k = 1 : i64).
std::string_view setting(std::string_view config, std::string_view key) {
  for (std::size_t at = config.find(key); at != kNowhere; at = config.find(key, at + 1)) {
    const std::string_view rest = config.substr(at + key.size());
    const std::size_t value = rest.find_first_not_of("\\\" :=");
    const bool starts_word = at == 0 || (config[at - 1] != '_' && std::isalnum(config[at - 1] & 0x7F) == 0);
    if (starts_word && value != 0 && value != kNowhere) return rest.substr(value);
  }
  return {};
}

std::optional<std::int64_t> leading_number(std::string_view text) { return take_integer<std::int64_t>(text); }

Dims leading_list(std::string_view text) {
  Dims numbers;
  if (!text.starts_with('[')) return numbers;
  for (const std::string_view item : split(text.substr(1, text.find(']') - 1), ',')) {
    const std::size_t digit = item.find_first_not_of("\\\" ");
    if (digit != kNowhere) numbers.push_back(leading_number(item.substr(digit)).value_or(-1));
  }
  return numbers;
}

// 0 if an axis is not the shape's.
double extent(const Shape& shape, const Dims& axes) {
  double product = 1;
  for (const std::int64_t axis : axes) {
    product *= axis >= 0 && axis < std::ssize(shape.dims) ? static_cast<double>(shape.dims[axis]) : 0;
  }
  return product;
}

// The pipe is that of the wider operand.
StatedWork product_of(Math math, const Shape& a, const Shape& b) {
  const std::optional<Precision> first = precision_of(a);
  const std::optional<Precision> second = precision_of(b);
  return {.math = math,
          .precision = first && second ? std::min(first, second) : std::nullopt,
          .shapes = dims_text(a) + "x" + dims_text(b)};
}

StatedWork dot_work(const DotDimensions& dot, const Shape& lhs, const Shape& rhs) {
  constexpr double kLongestSide = 1e15;
  StatedWork work = product_of(Math::matmul, lhs, rhs);
  const double batch = extent(lhs, dot.lhs_batch);
  const double k = extent(lhs, dot.lhs_contracting);
  if (batch <= 0 || k <= 0 || batch != extent(rhs, dot.rhs_batch) || k != extent(rhs, dot.rhs_contracting)) return work;
  const double m = elements_of(lhs) / batch / k;
  const double n = elements_of(rhs) / batch / k;
  const auto is_side = [](double size) { return size >= 1 && size < kLongestSide; };
  if (!is_side(batch) || !is_side(m) || !is_side(n) || !is_side(k)) return work;
  const auto whole = [](double size) { return static_cast<std::int64_t>(size); };
  work.flops = (lhs.type.starts_with('c') ? 8 : 2) * batch * m * n * k;
  work.bmnk = {whole(batch), whole(m), whole(n), whole(k)};
  return work;
}

StatedWork cublas_work(std::string_view config, const Shape& lhs, const Shape& rhs) {
  const auto axes = [&](std::string_view key) { return leading_list(setting(config, key)); };
  const DotDimensions dot{axes("lhs_contracting_dimensions"), axes("rhs_contracting_dimensions"),
                          axes("lhs_batch_dimensions"), axes("rhs_batch_dimensions")};
  return contains(config, "dot_dimension_numbers") ? dot_work(dot, lhs, rhs) : product_of(Math::matmul, lhs, rhs);
}

// Each of the three passes multiplies every element of the forward output by one output channel's filter.
StatedWork convolution_work(const Instruction& instruction, const Shape& a, const Shape& b) {
  const std::string_view target = instruction.custom_call_target;
  const Shape& result = first_array(instruction.shape);
  const bool of_input = contains(target, "BackwardInput");
  const bool of_filter = contains(target, "BackwardFilter");
  const Shape& filter = of_filter ? result : b;
  const Shape& output = of_input ? a : of_filter ? b : result;

  StatedWork work = product_of(Math::convolution, a, b);
  const std::string_view labels = instruction.convolution.labels;
  const std::size_t axis = labels.substr(labels.find('_') + 1).find('o');
  if (axis >= filter.dims.size() || filter.dims[axis] <= 0) return work;
  double flops = 2 * elements_of(output) * elements_of(filter) / static_cast<double>(filter.dims[axis]);
  // The zeros that dilation puts between the inputs are no work.
  for (const std::int64_t step : instruction.convolution.lhs_dilation)
    flops /= std::max(static_cast<double>(step), 1.0);
  work.flops = flops;
  return work;
}

struct Attention {
  double heads = 0;  // in the whole batch
  double queries = 0;
  double keys = 0;
  double key_width = 0;
  double value_width = 0;
  bool causal = false;
  double window = 0;  // keys that a query sees, its own included; 0 for all
  bool backward = false;
};

// The forward pass is two matmuls. The backward pass is five, since it computes the scores again.
double attention_flops(const Attention& a) {
  const auto triangle = [&](double rows) {
    const double side = std::clamp(rows, 0.0, a.keys);
    return side * (std::max(rows, 0.0) - side / 2);
  };
  const double scores =
      (a.causal ? triangle(a.queries) : a.queries * a.keys) - (a.window > 0 ? triangle(a.queries - a.window) : 0);
  return 2 * a.heads * scores * (a.backward ? 3 * a.key_width + 2 * a.value_width : a.key_width + a.value_width);
}

// With padding, packing or pages the lengths are data, which no profile holds.
std::optional<Attention> cudnn_attention(std::string_view config, Operands operands) {
  const Dims scores = leading_list(setting(setting(config, "intermediate_tensor_shape"), "dimensions"));
  const std::string_view mask = setting(config, "mask_type");
  if (scores.size() != 4 || operands.size() < 3 || operands[0]->dims.empty() || operands[2]->dims.empty() ||
      mask.starts_with("PADDING") || leading_number(setting(config, "max_seg_per_batch")) > 1 ||
      setting(config, "is_paged_attention").starts_with("true")) {
    return std::nullopt;
  }
  const auto real = [](std::int64_t size) { return static_cast<double>(size); };
  return Attention{.heads = real(scores[0]) * real(scores[1]),
                   .queries = real(scores[2]),
                   .keys = real(scores[3]),
                   .key_width = real(operands[0]->dims.back()),
                   .value_width = real(operands[2]->dims.back()),
                   .causal = mask.starts_with("CAUSAL"),
                   .window = real(leading_number(setting(config, "sliding_window_length")).value_or(0))};
}

std::optional<Attention> transformer_engine_attention(std::string_view config) {
  constexpr double kNoMask = 0;
  constexpr double kCausalMask = 2;
  const auto number = [&](std::string_view key, double otherwise) {
    const std::optional<std::int64_t> value = leading_number(setting(config, key));
    return value ? static_cast<double>(*value) : otherwise;
  };
  const double mask = number("mask_type", -1);
  if ((mask != kNoMask && mask != kCausalMask) || number("window_size_right", 0) > 0) return std::nullopt;
  return Attention{.heads = number("input_batch", 0) * number("attn_heads", 0),
                   .queries = number("q_max_seqlen", 0),
                   .keys = number("kv_max_seqlen", 0),
                   .key_width = number("qk_head_dim", number("head_dim", 0)),
                   .value_width = number("v_head_dim", number("head_dim", 0)),
                   .causal = mask == kCausalMask || number("window_size_right", -1) == 0,
                   .window = number("window_size_left", -1) + 1};
}

StatedWork attention_work(std::optional<Attention> attention, std::string_view target, const Shape& query) {
  StatedWork work{.math = Math::attention, .precision = precision_of(query), .shapes = dims_text(query)};
  if (!attention) return work;
  if (std::min({attention->heads, attention->queries, attention->keys, attention->key_width, attention->value_width}) <=
      0)
    return work;
  attention->backward = contains(lower(target), "backward");
  work.flops = attention_flops(*attention);
  return work;
}

}  // namespace

std::optional<StatedWork> math_of(const Instruction& instruction, Operands operands) {
  if (operands.size() < 2) return std::nullopt;
  const Shape& a = *operands[0];
  const Shape& b = *operands[1];
  const std::string_view opcode = instruction.opcode;
  const std::string_view target = instruction.custom_call_target;
  const std::string_view config = instruction.backend_config;
  if (opcode == "dot" || opcode == "scaled-dot") return dot_work(instruction.dot, a, b);
  if (opcode == "ragged-dot" || target.starts_with("__cublas$lt$grouped")) return product_of(Math::matmul, a, b);
  if (target == "__cublas$gemm" || target.starts_with("__cublas$lt$matmul")) return cublas_work(config, a, b);
  if (opcode == "convolution" || (target.starts_with("__cudnn$conv") && !contains(target, "Reorder"))) {
    return convolution_work(instruction, a, b);
  }
  if (target.starts_with("__cudnn$fmha")) return attention_work(cudnn_attention(config, operands), target, a);
  if (target.starts_with("te_fused_attn_")) return attention_work(transformer_engine_attention(config), target, a);
  return std::nullopt;
}

}  // namespace gpuwhy::hlo
