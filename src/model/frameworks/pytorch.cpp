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

bool is_masked_attention(std::string_view op, const OperatorInputs& inputs) {
  return op == "aten::scaled_dot_product_attention" && inputs.size() > 3 && !inputs[3].dims.empty();
}

// Early versions have no "autograd::engine::evaluate_function" around a node such as "MmBackward0".
bool is_autograd_node(std::string_view op) {
  return op.starts_with("autograd::") || op.starts_with("torch::autograd::") ||
         op.substr(0, op.find_last_not_of("0123456789") + 1).ends_with("Backward");
}

bool only_dispatches(std::string_view op) { return op == "PythonDispatchMode" || op == "PythonSubclass"; }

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

bool loads_with_workers(std::string_view range) { return contains(range, "_MultiProcessingDataLoaderIter"); }

bool can_be_fused(std::string_view optimizer_step) {
  return has_any(optimizer_step, {"#Adam.", "#AdamW.", "#SGD.", "#Adagrad."});
}

bool runs_compiled(std::string_view range) { return has_any(range, {"Torch-Compiled Region", "CompiledFunction"}); }

bool compiles(std::string_view range) { return has_any(range, {"dynamo_timed", "compile_inner"}); }

bool waits_for_ranks(std::string_view range) { return has_any(range, {"gloo:", "c10d::barrier"}); }

bool is_profiler(std::string_view range) { return contains(range, "profiler/profiler.py"); }

std::string_view module_of(std::string_view frame) { return after(frame, "nn.Module: "); }

std::optional<Site> code_of(std::string_view frame) {
  const std::string_view rest = after(frame, ".py(");
  if (rest.empty()) return std::nullopt;
  return Site{.file = std::string(frame.substr(0, frame.size() - rest.size() - 1)),
              .line = leading_integer<int>(rest).value_or(0),
              .function = std::string(after(rest, "): "))};
}

bool is_loader_file(std::string_view file) { return contains(file, "torch/utils/data/"); }

bool starts_backward(std::string_view file, std::string_view function) {
  return contains(file, "torch/autograd/") &&
         (function == "_engine_run_backward" || (file.ends_with("__init__.py") && function != "_make_grads"));
}

// A name may be mangled, or cut to its function as Nsight Compute does.
bool is_own_kernel(std::string_view kernel) {
  return kernel.starts_with("triton_") || has_any(kernel, {"at::", "2at6native", "elementwise_kernel"});
}

bool is_foreach_kernel(std::string_view kernel) { return contains(kernel, "multi_tensor_apply"); }
bool is_foreach_copy(std::string_view kernel) { return contains(kernel, "Copy"); }
bool is_fused_optimizer(std::string_view foreach_kernel) { return has_any(foreach_kernel, {"Fused", "Adam"}); }
bool is_adam_update(std::string_view kernel) { return contains(kernel, "addcdiv"); }

std::string_view element_type(std::int64_t number) {
  constexpr std::string_view kFirst[] = {"unsigned char",
                                         "signed char",
                                         "short int",
                                         "int",
                                         "long int",
                                         "c10::Half",
                                         "float",
                                         "double",
                                         "",
                                         "c10::complex<float>",
                                         "c10::complex<double>",
                                         "bool",
                                         "",
                                         "",
                                         "",
                                         "c10::BFloat16"};
  if (number >= 0 && number < std::ssize(kFirst)) return kFirst[number];
  if ((number >= 23 && number <= 26) || number == 44) return "c10::Float8";
  return number == 45 ? "c10::Float4" : "";
}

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
