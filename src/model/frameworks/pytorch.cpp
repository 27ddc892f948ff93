#include "model/frameworks/pytorch.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>

#include "base/text.hpp"

namespace gpuwhy::pytorch {
namespace {

bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

// What follows the first `mark`; empty if there is none.
std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == kNowhere ? "" : text.substr(at + mark.size());
}

template <typename Integer>
std::optional<Integer> leading_integer(std::string_view text) {
  Integer value = 0;
  const bool found = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
  return found ? std::optional(value) : std::nullopt;
}

}  // namespace

bool is_aten(std::string_view op) { return op.starts_with("aten::"); }
bool is_in_place(std::string_view op) { return op.ends_with('_'); }
bool copies(std::string_view op) { return op == "aten::to" || contains(op, "copy"); }
bool is_math_attention(std::string_view op) { return op == "aten::_scaled_dot_product_attention_math"; }

// Early versions have no "autograd::engine::evaluate_function" around a node such as "MmBackward0".
bool is_autograd_node(std::string_view op) {
  return op.starts_with("autograd::") || op.starts_with("torch::autograd::") ||
         op.substr(0, op.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

bool lists_operands(std::string_view op) { return op.starts_with("triton_") || contains(op, "::"); }

bool always_launches(std::string_view op) {
  return op.starts_with("nccl:") || op == "aten::mm" || op == "aten::addmm" || op == "aten::bmm" ||
         op == "aten::convolution";
}

bool is_profiler_step(std::string_view range) { return range.starts_with("ProfilerStep#"); }

bool is_optimizer(std::string_view range) { return range.starts_with("Optimizer."); }
bool is_optimizer_step(std::string_view range) { return range.starts_with("Optimizer.step"); }

bool is_layer(std::string_view range) {
  const std::string text = lower(range);
  for (const std::string_view word : {"layer", "block"}) {
    for (auto at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
      const std::size_t number = text.find_first_not_of("s ._[#", at + word.size());
      if (number != kNowhere && text[number] >= '0' && text[number] <= '9') return true;
    }
  }
  return false;
}

bool loads_data(std::string_view range) {
  return has_any(range, {"DataLoader", "dataloader.py", "_dataloader", "DataPipe"});
}

bool compiles(std::string_view range) { return has_any(range, {"dynamo_timed", "compile_inner"}); }

bool waits_for_ranks(std::string_view range) { return has_any(range, {"gloo:", "c10d::barrier"}); }

bool is_profiler(std::string_view range) { return contains(range, "profiler/profiler.py"); }

std::string_view module_of(std::string_view frame) { return after(frame, "nn.Module: "); }

std::optional<Site> user_code(std::string_view frame) {
  const std::string_view rest = after(frame, ".py(");
  // Decorators such as torch.no_grad() and record_function() run through contextlib.
  const bool library = frame.starts_with("torch/") || frame.starts_with("triton/") ||
                       frame.starts_with("contextlib.py") || has_any(frame, {"/torch/", "torchinductor_"});
  if (rest.empty() || library) return std::nullopt;
  return Site{.file = std::string(frame.substr(0, frame.size() - rest.size() - 1)),
              .line = leading_integer<int>(rest).value_or(0),
              .function = std::string(after(rest, "): "))};
}

// A name may be mangled, or cut to its function as Nsight Compute does.
bool is_own_kernel(std::string_view kernel) {
  return kernel.starts_with("triton_") || has_any(kernel, {"at::", "2at6native", "elementwise_kernel"});
}

bool is_foreach_kernel(std::string_view kernel) { return contains(kernel, "multi_tensor_apply"); }
bool is_fused_optimizer(std::string_view foreach_kernel) { return has_any(foreach_kernel, {"Fused", "Adam"}); }
bool is_adam_update(std::string_view kernel) { return contains(kernel, "addcdiv"); }

NvtxLabel parse_nvtx_label(std::string_view text) {
  const std::size_t fields = std::min({text.find(", seq = "), text.find(", op_id = "), text.find(", sizes = ")});
  const std::string_view sizes = after(text, ", sizes = ");
  NvtxLabel label{.name = text.substr(0, fields),
                  .sizes = sizes.substr(0, sizes.rfind(']', sizes.find(", input_op_ids")) + 1),
                  .sequence = leading_integer<std::int64_t>(after(text, ", seq = "))};
  if (is_profiler_step(label.name)) {
    label.kind = RangeKind::step;
  } else if (fields != kNowhere && label.name.find_first_of("#(") == kNowhere) {  // not "Optimizer.step#Adam.step"
    label.kind = RangeKind::op;
  }
  return label;
}

}  // namespace gpuwhy::pytorch
