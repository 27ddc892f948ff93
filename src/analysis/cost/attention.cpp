// Fused attention. The forward pass is two matmuls; the backward pass is five, since it recomputes the scores.

#include "analysis/cost/models.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

enum class Layout { heads_first, tokens_first };  // [batch, heads, tokens, width] or [batch, tokens, heads, width]

struct AttentionOp {
  std::string_view name;
  Layout layout;
  bool backward;           // the gradient comes before q, k and v
  std::size_t causal;      // the position of the argument that asks for a causal mask
  std::size_t window = 0;  // that of the keys visible to the left, with those to the right after it; 0 if there is none
  std::size_t offsets = 0;  // that of the tensor which cuts one row of the batch into sequences
  std::size_t span = 0;     // that of the number of keys that each query sees, itself included
  std::size_t skipped = 0;  // the arguments before q, other than a gradient
};

constexpr AttentionOp kAttentionOps[] = {
    {"aten::_scaled_dot_product_flash_attention", Layout::heads_first, false, 4},
    {"aten::_scaled_dot_product_flash_attention_backward", Layout::heads_first, true, 11},
    {"aten::_scaled_dot_product_efficient_attention", Layout::heads_first, false, 6},
    {"aten::_scaled_dot_product_efficient_attention_backward", Layout::heads_first, true, 11},
    {"aten::_scaled_dot_product_cudnn_attention", Layout::heads_first, false, 6},
    {"aten::_scaled_dot_product_cudnn_attention_backward", Layout::heads_first, true, 14},
    {"aten::_flash_attention_forward", Layout::tokens_first, false, 8, 11},
    {"aten::_flash_attention_forward_no_dropout_inplace", Layout::tokens_first, false, 9, 12, 0, 0, 1},
    {"aten::_cudnn_attention_forward", Layout::heads_first, false, 10, 0, 4},
    {"aten::_cudnn_attention_backward", Layout::heads_first, true, 14, 0, 9},
    {"aten::_flash_attention_backward", Layout::tokens_first, true, 11, 15},
    {"aten::_efficient_attention_forward", Layout::tokens_first, false, 9, 0, 4, 13},
    {"aten::_efficient_attention_backward", Layout::tokens_first, true, 14, 0, 6, 18},
    {"flash_attn::_flash_attn_forward", Layout::tokens_first, false, 5, 6},
    {"flash_attn::_flash_attn_backward", Layout::tokens_first, true, 11, 12},
    {"FlashAttnFunc", Layout::tokens_first, false, 5},
    {"aiter::mha_fwd", Layout::tokens_first, false, 5, 6},
    {"aiter::fmha_v3_fwd", Layout::tokens_first, false, 5, 6},
    {"aiter::mha_bwd", Layout::tokens_first, true, 8, 9},
    {"aiter::fmha_v3_bwd", Layout::tokens_first, true, 8, 9},
};

// The share of the scores that the mask leaves: those between two diagonals.
double visible_share(const AttentionOp& op, const OperatorInputs& inputs, double queries, double keys) {
  const auto integer = [&](std::size_t position, std::int64_t otherwise) {
    const std::vector<std::int64_t> values = integers_at(inputs, position);
    return values.size() == 1 ? values[0] : otherwise;
  };
  const auto under = [&](double diagonal) {
    const auto area = [&](double x) { return x <= 0 ? 0 : x <= keys ? x * x / 2 : keys * (x - keys / 2); };
    return (area(queries + diagonal) - area(diagonal)) / (queries * keys);
  };
  // Flash attention lines the last query up with the last key. The others start from the first, unless the mask is 2.
  const std::int64_t causal = integer(op.causal, 0);
  const bool from_first = (contains(op.name, "efficient") || contains(op.name, "cudnn")) && causal != 2;
  const double own = from_first ? 0 : keys - queries;
  const std::int64_t left = op.window != 0 ? integer(op.window, -1) : op.span != 0 ? integer(op.span, 0) - 1 : -1;
  const std::int64_t right = causal != 0 ? 0 : op.window != 0 ? integer(op.window + 1, -1) : -1;
  return (right < 0 ? 1 : under(own + static_cast<double>(right))) -
         (left < 0 ? 0 : under(own - static_cast<double>(left) - 1));
}

OpCost fused_cost(const AttentionOp& op, const OperatorInputs& inputs) {
  OpCost cost{.category = Category::attention};
  const std::size_t first = op.backward ? 1 : op.skipped;
  const auto q = tensor_at(inputs, first);
  const auto k = tensor_at(inputs, first + 1);
  const auto v = tensor_at(inputs, first + 2);
  // Packed sequences have three dimensions or offsets, and their lengths are data that no trace holds.
  if (!q || !k || !v || q->rank() != 4 || k->rank() != 4 || v->rank() != 4) return cost;
  if (const auto offsets = tensor_at(inputs, op.offsets); op.offsets != 0 && offsets && offsets->rank() == 1)
    return cost;

  const std::size_t token_axis = op.layout == Layout::heads_first ? 2 : 1;
  const auto queries = static_cast<double>(q->dims[token_axis]);
  const auto keys = static_cast<double>(k->dims[token_axis]);
  const double rows = q->elements() / static_cast<double>(q->last());
  const double visible = visible_share(op, inputs, queries, keys);
  const auto widths = static_cast<double>(op.backward ? 3 * q->last() + 2 * v->last() : q->last() + v->last());
  const double output_bytes = rows * static_cast<double>(v->last()) * (q->element_bytes == 1 ? 2 : q->element_bytes);

  cost.flops = 2 * rows * keys * widths * visible;
  cost.bytes = if_positive((q->bytes() + k->bytes() + v->bytes() + output_bytes) * (op.backward ? 2 : 1));
  cost.precision = q->precision;
  cost.shapes = format_dims(q->dims);
  cost.rough = integers_at(inputs, op.causal).empty();
  return cost;
}

// The overloads for FP8 share their names with the others, and have three scales before the mask or the window.
AttentionOp overload_of(AttentionOp op, const OperatorInputs& inputs) {
  constexpr std::size_t kScales = 3;
  const std::optional<Tensor> q = tensor_at(inputs, 0);
  if (!q || q->precision != Precision::fp8) return op;
  if (op.name == "aten::_scaled_dot_product_flash_attention") op.causal += kScales;
  if (op.name == "aten::_flash_attention_forward") op.window += kScales;
  return op;
}

}  // namespace

std::optional<OpCost> attention_cost(std::string_view op, const OperatorInputs& inputs) {
  for (const AttentionOp& row : kAttentionOps) {
    if (row.name == op) return fused_cost(overload_of(row, inputs), inputs);
  }
  return std::nullopt;
}

}  // namespace gpuwhy
