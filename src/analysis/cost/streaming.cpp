// Operators whose pace memory sets. Their traffic is the least possible: each operand read once, each result written
// once. Their FLOPs are nominal, a few per element.
#include <algorithm>

#include "analysis/cost/models.hpp"
#include "base/text.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

enum class Traffic {
  map,          // reads its first `operands` tensors and writes a result like the first
  read,         // the result is negligible
  write,        // reads nothing
  copy,         // destination, source
  concatenate,  // a list of tensors
  select_rows,  // table, dimension, indices
  gather,       // table, dimension, indices of single elements
  per_target,   // touches one element for each entry of its smallest vector
  touch_all,    // every tensor argument is read, or stands for a result of its size
};

struct StreamingOp {
  std::string_view names;  // without "aten::", separated by spaces
  Category category;
  Traffic traffic;
  std::size_t operands = 1;
  double flops_per_element = 0;
};

constexpr StreamingOp kStreamingOps[] = {
    {"_softmax _log_softmax _masked_softmax", Category::softmax, Traffic::map, 1, 5},
    {"_softmax_backward_data _log_softmax_backward_data", Category::softmax, Traffic::map, 2, 4},
    {"native_layer_norm _fused_rms_norm native_group_norm native_batch_norm cudnn_batch_norm miopen_batch_norm "
     "_native_batch_norm_legit batch_norm_elemt",
     Category::norm, Traffic::map, 1, 7},
    {"native_layer_norm_backward _fused_rms_norm_backward native_group_norm_backward native_batch_norm_backward "
     "cudnn_batch_norm_backward miopen_batch_norm_backward batch_norm_backward_elemt",
     Category::norm, Traffic::map, 2, 10},
    {"sum mean amax amin argmax argmin all any norm linalg_vector_norm var std var_mean std_mean prod aminmax nansum "
     "batch_norm_stats max min",
     Category::reduction, Traffic::read, 1, 1},
    {"cumsum cumprod", Category::reduction, Traffic::map, 1, 1},
    {"native_dropout _fused_dropout tril triu flip roll", Category::elementwise, Traffic::map, 1, 1},
    {"fill_ zero_ normal_ uniform_ random_ bernoulli_ exponential_", Category::copy, Traffic::write},
    {"copy_", Category::copy, Traffic::copy},
    {"cat _cat", Category::copy, Traffic::concatenate},
    {"index_select", Category::indexing, Traffic::select_rows},
    {"gather", Category::indexing, Traffic::gather},
    {"embedding_dense_backward", Category::indexing, Traffic::map, 1, 1},
    {"nll_loss_forward nll_loss_backward", Category::indexing, Traffic::per_target},
    {"max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d _adaptive_avg_pool2d", Category::pooling,
     Traffic::read, 1, 1},
    {"max_pool2d_with_indices_backward max_pool3d_with_indices_backward avg_pool2d_backward avg_pool3d_backward "
     "_adaptive_avg_pool2d_backward",
     Category::pooling, Traffic::touch_all},
};

constexpr std::string_view kComparisons = "eq ne lt le gt ge isnan isinf logical_and logical_or logical_not";
// Older versions record the result of these as a further argument.
constexpr std::string_view kUnary = "clamp_min clamp_max clamp abs neg sqrt rsqrt exp log sin cos tanh sigmoid";

bool listed(std::string_view names, std::string_view op) {
  if (!pytorch::is_aten(op)) return false;
  const auto words = split(names, ' ');
  return std::ranges::find(words, op.substr(6)) != words.end();
}

class Tally {
 public:
  explicit Tally(Category category) : cost_{.category = category} {}

  void read(const Tensor& tensor) { cost_.read_bytes = std::max(cost_.read_bytes, add(tensor)); }
  void write(Tensor tensor) {
    tensor.strides.clear();
    cost_.written_bytes += add(tensor);
  }
  OpCost finish(double flops_per_element) {
    if (!typed_ || bytes_ == 0) return {.category = cost_.category};
    cost_.bytes = bytes_;
    cost_.flops = cost_.elements * flops_per_element;
    return cost_;
  }

 private:
  double add(const Tensor& tensor) {
    typed_ = typed_ && tensor.element_bytes > 0;
    bytes_ += tensor.bytes();
    if (tensor.precision == Precision::fp32) cost_.fp32_bytes += tensor.bytes();
    if (tensor.precision == Precision::fp64) cost_.fp64_bytes += tensor.bytes();
    if (tensor.elements() > cost_.elements) {
      cost_.elements = tensor.elements();
      cost_.shapes = format_dims(tensor.dims);
    }
    return tensor.bytes();
  }

  OpCost cost_;
  double bytes_ = 0;
  bool typed_ = true;
};

void tally_list(const OperatorInputs& inputs, const CostHints& hints, Tally& tally) {
  if (inputs.empty()) return;
  const double elements = std::min(elements_in(inputs[0]), kMostElements);
  const Tensor joined{.dims = {static_cast<std::int64_t>(elements)},
                      .element_bytes = member_bytes(inputs[0], hints.element_bytes)};
  tally.read(joined);
  tally.write(joined);
}

void tally_selection(const OperatorInputs& inputs, Traffic traffic, Tally& tally) {
  auto picked = tensor_at(inputs, 0);
  const auto indices = tensor_at(inputs, 2);
  if (!picked || !indices || picked->rank() == 0) return;
  picked->strides.clear();
  if (traffic == Traffic::gather) {
    picked->dims = indices->dims;
  } else {
    const auto axis = integers_at(inputs, 1);
    const auto rank = static_cast<std::int64_t>(picked->rank());
    picked->dims[axis.empty() ? 0 : (axis[0] % rank + rank) % rank] = static_cast<std::int64_t>(indices->elements());
  }
  tally.read(*picked);
  tally.write(*picked);
}

OpCost row_cost(const StreamingOp& op, const OperatorInputs& inputs, const CostHints& hints) {
  Tally tally(op.category);
  const std::vector<Tensor> tensors = tensors_in(inputs);
  const auto first = tensor_at(inputs, 0);
  switch (op.traffic) {
    case Traffic::map:
      if (tensors.size() < op.operands) break;
      for (std::size_t i = 0; i < op.operands; ++i) tally.read(tensors[i]);
      tally.write(tensors[0]);
      break;
    case Traffic::read:
      if (first) tally.read(*first);
      break;
    case Traffic::write:
      if (first) tally.write(*first);
      break;
    case Traffic::copy:
      if (const auto source = tensor_at(inputs, 1); first && source) {
        tally.read(*source);
        tally.write(*first);
      }
      break;
    case Traffic::concatenate:
      tally_list(inputs, hints, tally);
      break;
    case Traffic::select_rows:
    case Traffic::gather:
      tally_selection(inputs, op.traffic, tally);
      break;
    case Traffic::per_target:
      for (const Tensor& tensor : tensors) {
        if (tensor.rank() == 1 && !tensor.precision) tally.read(tensor);
      }
      break;
    case Traffic::touch_all:
      for (const Tensor& tensor : tensors) tally.read(tensor);
      break;
  }
  return tally.finish(op.flops_per_element);
}

// The broadcast shape, in the widest type among the operands, floating point first.
Tensor result_of(const std::vector<Tensor>& operands) {
  Tensor result;
  for (const Tensor& operand : operands) {
    if (operand.rank() > result.rank()) result.dims.insert(result.dims.begin(), operand.rank() - result.rank(), 1);
    for (std::size_t place = 1; place <= operand.rank(); ++place) {
      result.dims[result.rank() - place] = std::max(result.last(place), operand.last(place));
    }
    const auto width = [](const Tensor& tensor) { return tensor.element_bytes + (tensor.precision ? 100 : 0); };
    if (width(operand) <= width(result)) continue;
    result.element_bytes = operand.element_bytes;
    result.precision = operand.precision;
  }
  return result;
}

}  // namespace

std::optional<OpCost> streaming_cost(std::string_view op, const OperatorInputs& inputs, const CostHints& hints) {
  for (const StreamingOp& row : kStreamingOps) {
    if (listed(row.names, op)) return row_cost(row, inputs, hints);
  }
  return std::nullopt;
}

OpCost pointwise_cost(std::string_view op, const OperatorInputs& inputs) {
  std::vector<Tensor> operands = tensors_in(inputs);
  if (const auto scalar = tensor_at(inputs, 0); scalar && operands.empty()) operands.push_back(*scalar);
  if (operands.empty()) return {.category = Category::elementwise};
  if (listed(kUnary, op)) operands.resize(1);

  Tally tally(Category::elementwise);
  for (const Tensor& operand : operands) tally.read(operand);
  Tensor result = op.ends_with('_') ? operands[0] : result_of(operands);
  if (listed(kComparisons, op)) result = {.dims = result.dims, .element_bytes = 1};
  tally.write(result);
  OpCost cost = tally.finish(1);
  // An `out=` argument looks like one more operand.
  cost.rough = operands.size() > 2;
  return cost;
}

}  // namespace gpuwhy
