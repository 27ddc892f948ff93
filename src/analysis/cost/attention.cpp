// Fused attention. The forward pass is two matmuls; the backward pass is five, since it recomputes the scores.

#include <algorithm>
#include <cmath>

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
  std::size_t chunk = 0;    // the position of the length of the chunks within which tokens see each other
};

// The autograd function of flash-attn. Its window is a tuple, which the profiler may not record.
constexpr std::string_view kFlashWrapper = "FlashAttnFunc";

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
    {kFlashWrapper, Layout::tokens_first, false, 5, 6},
    {"flash_attn_3::_flash_attn_forward", Layout::tokens_first, false, 24, 25, 0, 0, 0, 27},
    {"flash_attn_3::fwd", Layout::tokens_first, false, 24, 25, 0, 0, 0, 27},
    {"flash_attn_3::_flash_attn_backward", Layout::tokens_first, true, 16, 17},
    {"flash_attn_3::bwd", Layout::tokens_first, true, 16, 17},
    {"xformers_flash::flash_fwd", Layout::tokens_first, false, 10, 11, 3},
    {"xformers_flash::flash_bwd", Layout::tokens_first, true, 13, 14, 7, 0, 1},
    {"xformers::efficient_attention_forward_cutlass", Layout::tokens_first, false, 9, 0, 4, 12},
    {"xformers::efficient_attention_forward_ck", Layout::tokens_first, false, 9, 0, 4, 12},
    {"xformers::efficient_attention_backward_ck", Layout::tokens_first, true, 15, 0, 5, 17},
    {"aiter::mha_fwd", Layout::tokens_first, false, 5, 6},
    {"aiter::fmha_v3_fwd", Layout::tokens_first, false, 5, 6},
    {"aiter::mha_bwd", Layout::tokens_first, true, 8, 9},
    {"aiter::fmha_v3_bwd", Layout::tokens_first, true, 8, 9},
};

std::int64_t integer_at(const OperatorInputs& inputs, std::size_t position, std::int64_t otherwise) {
  const std::vector<std::int64_t> values = integers_at(inputs, position);
  return values.size() == 1 ? values[0] : otherwise;
}

// A mask leaves the scores between two diagonals.
struct Band {
  double left = -1;  // the keys that a query sees before its own; all if negative
  double right = -1;
  bool from_first = false;  // the first query is lined up with the first key, and not the last with the last

  double scores(double queries, double keys) const {
    const auto area = [&](double x) { return x <= 0 ? 0 : x <= keys ? x * x / 2 : keys * (x - keys / 2); };
    const auto under = [&](double diagonal) { return area(queries + diagonal) - area(diagonal); };
    const double own = from_first ? 0 : keys - queries;
    return (right < 0 ? queries * keys : under(own + right)) - (left < 0 ? 0 : under(own - left - 1));
  }

  // Those that some query sees.
  double keys_reached(double queries, double keys) const {
    const double own = from_first ? 0 : keys - queries;
    return (right < 0 ? keys : std::min(keys, own + queries + right)) - (left < 0 ? 0 : std::max(0.0, own - left));
  }
};

Band band_of(const AttentionOp& op, const OperatorInputs& inputs) {
  const auto number = [&](std::size_t position, std::int64_t otherwise) {
    return static_cast<double>(integer_at(inputs, position, otherwise));
  };
  // Flash attention lines the last query up with the last key. The others start from the first, unless the mask is 2.
  const std::int64_t causal = integer_at(inputs, op.causal, 0);
  Band band{.from_first = (contains(op.name, "efficient") || contains(op.name, "cudnn")) && causal != 2};
  if (op.name == kFlashWrapper) {
    if (const std::vector<std::int64_t> both = integers_at(inputs, op.window); both.size() == 2) {
      band.left = static_cast<double>(both[0]);
      band.right = static_cast<double>(both[1]);
    }
  } else if (op.window != 0) {
    band.left = number(op.window, -1);
    band.right = number(op.window + 1, -1);
  } else if (op.span != 0) {
    band.left = number(op.span, 0) - 1;
  }
  if (causal != 0) band.right = 0;
  return band;
}

// Offsets into packed sequences, the used lengths of a cache and tables of pages are data, which no trace holds.
bool lengths_are_data(const AttentionOp& op, const OperatorInputs& inputs) {
  if (const auto offsets = tensor_at(inputs, op.offsets); op.offsets != 0 && offsets && offsets->rank() == 1)
    return true;
  return std::ranges::any_of(inputs, [](const Argument& each) {
    return each.type == "int" && !each.dims.empty() && each.dims.size() <= 2 && each.dims[0] > 0;
  });
}

OpCost fused_cost(const AttentionOp& op, const OperatorInputs& inputs) {
  OpCost cost{.category = Category::attention};
  const std::size_t first = op.skipped + (op.backward ? 1 : 0);
  const auto q = tensor_at(inputs, first);
  const auto k = tensor_at(inputs, first + 1);
  const auto v = tensor_at(inputs, first + 2);
  // Packed sequences may have three dimensions.
  if (!q || !k || !v || q->rank() != 4 || k->rank() != 4 || v->rank() != 4 || lengths_are_data(op, inputs)) return cost;

  const std::size_t token_axis = op.layout == Layout::heads_first ? 2 : 1;
  const auto queries = static_cast<double>(q->dims[token_axis]);
  const auto keys = static_cast<double>(k->dims[token_axis]);
  const double rows = q->elements() / static_cast<double>(q->last());
  const Band band = band_of(op, inputs);
  double scores = band.scores(queries, keys);
  if (const auto chunk = static_cast<double>(op.chunk != 0 ? integer_at(inputs, op.chunk, 0) : 0); chunk > 0) {
    if (queries != keys) return cost;
    const double rest = std::fmod(keys, chunk);
    scores = std::floor(keys / chunk) * band.scores(chunk, chunk) + band.scores(rest, rest);
  }
  const double visible = scores / (queries * keys);
  const double unread_bytes = (k->bytes() + v->bytes()) * (1 - band.keys_reached(queries, keys) / keys);
  const auto widths = static_cast<double>(op.backward ? 3 * q->last() + 2 * v->last() : q->last() + v->last());
  const double output_bytes = rows * static_cast<double>(v->last()) * (q->element_bytes == 1 ? 2 : q->element_bytes);

  cost.flops = 2 * rows * keys * widths * visible;
  cost.bytes =
      if_positive((q->bytes() + k->bytes() + v->bytes() + output_bytes) * (op.backward ? 2 : 1) - unread_bytes);
  cost.precision = q->precision;
  cost.shapes = format_dims(q->dims);
  cost.rough = integers_at(inputs, op.causal).empty() ||
               (op.name == kFlashWrapper && integers_at(inputs, op.window).size() != 2);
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

bool wraps_matrix_math(std::string_view op) { return op == kFlashWrapper; }

std::optional<OpCost> attention_cost(std::string_view op, const OperatorInputs& inputs) {
  for (const AttentionOp& row : kAttentionOps) {
    if (row.name == op) return fused_cost(overload_of(row, inputs), inputs);
  }
  return std::nullopt;
}

}  // namespace gpuwhy
