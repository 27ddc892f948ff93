// What PyTorch's names for operators, ranges, frames and kernels mean. Only the tables of cost models and of kernel
// classes know more of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/site.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::pytorch {

// Operators.
bool is_aten(std::string_view op);
bool is_in_place(std::string_view op);
bool copies(std::string_view op);
bool is_math_attention(std::string_view op);  // the back end that writes the scores out
bool is_masked_attention(std::string_view op, const OperatorInputs& inputs);
bool is_autograd_node(std::string_view op);
bool only_dispatches(std::string_view op);  // a range around a Python handler of another operator
// Whether its recorded inputs are the tensors that it works on. An autograd node records only its gradients.
bool lists_operands(std::string_view op);
// Whether it runs on the GPU wherever a trace has one, so that a call with no launch shows a loss.
bool always_launches(std::string_view op);

// Ranges of any kind.
bool is_profiler_step(std::string_view range);
bool is_optimizer(std::string_view range);
bool is_optimizer_step(std::string_view range);
bool is_layer(std::string_view range);  // "FSDP::pre_forward (blocks.3)", "nn.Module: LlamaDecoderLayer_12", "layer 7"
bool loads_data(std::string_view range);
bool loads_with_workers(std::string_view range);
bool can_be_fused(std::string_view optimizer_step);  // whether that optimizer takes fused=True
bool runs_compiled(std::string_view range);
bool compiles(std::string_view range);
bool waits_for_ranks(std::string_view range);
bool is_profiler(std::string_view range);

// Python frames. "nn.Module: Linear_3" is the module "Linear_3"; any other frame gives an empty name.
std::string_view module_of(std::string_view frame);
// The file, line and function of "train.py(12): forward". Nothing for a built-in function.
std::optional<Site> code_of(std::string_view frame);
// Python files.
bool is_loader_file(std::string_view file);
bool starts_backward(std::string_view file, std::string_view function);
inline constexpr std::string_view kLoader = "DataLoader";

// Kernels.
bool is_own_kernel(std::string_view kernel);
bool is_foreach_kernel(std::string_view kernel);
bool is_foreach_copy(std::string_view kernel);  // FSDP gathers each layer with one
bool is_fused_optimizer(std::string_view foreach_kernel);
bool is_adam_update(std::string_view kernel);  // without operators, the one sure sign of an optimizer

// As a trace spells the c10::ScalarType with this number; empty for any that has no plain size.
std::string_view element_type(std::int64_t number);

// Under torch.autograd.profiler.emit_nvtx, PyTorch labels a range "aten::mm, seq = 4, op_id = 9, sizes = [[8, 2], []]".
struct NvtxLabel {
  std::string_view name;
  std::string_view sizes;  // a JSON array, with no element types; empty unless shapes were recorded
  std::optional<std::int64_t> sequence;
  RangeKind kind = RangeKind::annotation;
};
// Any other text is an annotation of that name.
NvtxLabel parse_nvtx_label(std::string_view text);

}  // namespace gpuwhy::pytorch
