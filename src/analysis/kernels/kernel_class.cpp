#include "analysis/kernels/kernel_class.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// Each pattern is a list of lower-case substrings, any of which matches. In every table the first matching row wins.
template <typename Value>
struct Row {
  Value value;
  std::string_view pattern;
};

constexpr Row<Category> kCategories[] = {
    {Category::communication,
     "nccl rccl msccl dpsk::ep deep_ep:: nvshmem rocshmem mori:: pplx userbuffers_ quickreduce multimem_ all_reduce "
     "allreduce all_gather allgather reduce_scatter reducescatter alltoall all_to_all all2all cross_device_reduce"},
    {Category::optimizer, "multi_tensor_apply fusedadam adam_ adamw"},
    // Helpers of the math libraries, whose names would otherwise pass for math.
    {Category::indexing, "index_copy_kernel"},
    {Category::copy,
     "nchwtonhwc nhwctonchw nhwcaddpadding tensortransform batched_transpose subtensorop im2col im2d2col col2im "
     "__amd_rocclr_ catarraybatchedcopy copy_kernel fillfunctor memcpy memset convert_dq reshape_and_cache "
     "concat_and_cache "
     "store_kvcache set_kv_buffer appendpagedkv"},
    {Category::reduction, "splitkreduce _postgsu samplingfromprob renormprob"},
    {Category::elementwise, "applyrotary"},
    {Category::indexing,
     "_finalize_matmul moe_align_block _combined_routing _sum_bitmatrix sort_expert_tokens _kv_indices"},
    {Category::attention,
     "flash_fwd flash_bwd flashattn flash_attn fmha _sdpa_ attn_fwd attn_bwd bwd_kernel_d attention flashinfer::batch "
     "flash_mla mla_decode withkvcachekernel pagedkvcachekernel mergestate merge_attn_states _kernel_stage1 "
     "_kernel_stage2 "
     "reduce_segments delta_rule"},
    {Category::convolution,
     "fprop dgrad wgrad convolve conv1d conv2d conv3d convolution conv_depthwise naive_conv winograd scudnn hcudnn "
     "884cudnn 1688cudnn 16816cudnn igemm_fwd igemm_bwd igemm_wrw miopensp3asmconv grouped_conv fft2d_"},
    {Category::matmul,
     "nvjet gemm gemv cijk_ matmul triton_tem_ fused_moe_kernel marlin wvsplitk bmm_ dot_kernel machete scaled_mm "
     "int4pack_mm int8pack_mm"},
    {Category::softmax, "softmax"},
    {Category::norm,
     "layer_norm layernorm rms_norm rmsnorm batch_norm batchnorm group_norm groupnorm bn_fw bn_bw gammabeta "
     "rowwisemoments computeinternalgradients cucomputegradinput cucomputepartgrad"},
    {Category::elementwise, "rotary lstm_cell gru_cell group_quant token_quant scaled_fp8_quant scaled_int8_quant"},
    {Category::indexing, "embedding index_elementwise indexselect indexing_backward indexfunc gather scatter nll_loss"},
    {Category::pooling, "_pool pooling upsample"},
    {Category::reduction,
     "reduce_kernel triton_red_ triton_per_ reduce_fusion scan_ devicescan devicereduce reduction topkgating "
     "_topk_forward moe_sum"},
    {Category::elementwise, "elementwise triton_poi_ act_and_mul dropout triu_tril optensor pointwise loop_ wrapped_"},
    {Category::copy, "transpose"},
};

constexpr Row<Role> kRoles[] = {
    {Role::other, "triton_ multi_tensor_apply cupy_fusion"},
    {Role::array_operator, "cupy_"},
    {Role::compare, "compareeqfunctor"},
    {Role::any, "::or_kernel"},
    {Role::all, "::and_kernel"},
    {Role::argmax, "argmaxops"},
    {Role::top_k, "topk ::maxops"},
    {Role::concatenate, "catarraybatchedcopy"},
    {Role::select, "deviceselectsweep rocprim::detail::partition_kernel"},
    {Role::fill, "fillfunctor"},
    {Role::embedding_gradient, "compute_grad_weight sum_and_scatter embedding_backward embeddingbag_accgrad"},
    {Role::scatter, "indexfunc indexing_backward index_put_kernel reduceadd reducemaximum reducemean"},
    {Role::gather, "vectorized_gather indexselect index_kernel_impl scatter_gather_internal_kernel<false"},
    {Role::recurrent_cell, "lstm_cell_ gru_cell_"},
    {Role::activation, "silu gelu"},
    {Role::row_mean, "meanops"},
    {Role::change_layout, "nchwtonhwc nhwctonchw batched_transpose"},
    {Role::depthwise_nchw, "conv_depthwise conv2d_c1_k1_nchw conv2d_grouped_direct"},
    {Role::vendor_batch_norm, "channels_last_kernel bn_fw bn_bw batchnorm"},
    {Role::plain_batch_norm, "batch_norm_"},
    {Role::group_norm, "group_norm groupnorm computefusedparams"},
    {Role::paged_attention, "reshape_and_cache paged_attention pagedkv paged_kv vllm:: sglang:: sgl_ set_kv_buffer"},
    {Role::quantized_weights, "marlin machete awq gptq dequant mul_mat_q mul_mat_vec_q int4 4bit w4a w8a mxfp4"},
};

// Of kernels that do matrix math.
constexpr Row<bool> kTensorCores[] = {
    {true,
     "tf32 tensorop nvjet wmma gmma mfma 884gemm 1688gemm 16816gemm 8816gemm 16832gemm 884cudnn 1688cudnn "
     "16816cudnn _mi16x _mi32x _mi4x _gtcx xdl"},
    {false,
     "ffma dfma simt sgemm dgemm hgemm cgemm zgemm gemv gemmsn gemmk1 scudnn hcudnn dgrad_engine dgrad2d_ "
     "wgrad_alg wgrad2d_ conv_depthwise naive_conv winograd fft2d_ dot_kernel miopensp3asmconv"},
    {true,
     "xmma cutlass flash fmha attn_fwd attn_bwd bwd_kernel_d _matmul_ogs bmm_ marlin machete deep_gemm gemm_fusion"},
};

constexpr Row<Precision> kTensorPrecisions[] = {
    {Precision::fp4, "ue4m3xe2m1"},  // NVFP4, whose scales are FP8
    {Precision::fp8,
     "e4m3 e5m2 fp8_ _fp8 _f8 nvjet_qq nvjet_sm90_qq nvjet_sm100_qq nvjet_sm103_qq nvjet_rr nvjet_sm90_rr"},
    {Precision::fp4, "e2m1 nvfp4 nvjet_oo nvjet_sm100_oo nvjet_sm103_oo"},
    {Precision::int8, "i8i8 _i8 s8s8 int8 8816gemm 16832gemm imma"},
    {Precision::tf32, "tf32 nvjet_sss nvjet_sm90_sss nvjet_sm100_sss nvjet_sm103_sss _s_mx_"},
    {Precision::fp16,
     "bf16 f16 fp16 half bfloat _bbs_ _hhs_ _b_bs_ _h_hs_ _hb_ _bss_ _hss_ h884 h1688 h16816 nvjet "
     "flash attn_fwd attn_bwd bwd_kernel_d"},
    {Precision::fp64_tensor, "d884gemm f64 _db_ _d_b_"},
    // CUTLASS names an FP32 kernel that uses TF32 by its instruction alone.
    {Precision::tf32, "tensorop_s1688 cutlassf_f32 cutlassb_f32"},
    // AMD's matrix cores take FP32 as it is.
    {Precision::fp32, "_sb_ _s_b_ fp32"},
};

constexpr Row<int> kElementBytes[] = {
    {2, "bfloat half bf16 fp16 f16 opaquetype<2"},
    {8, "<double dgemm f64"},
    {4, "<float (float sgemm f32 fp32 opaquetype<4"},
};

// Of the matmuls of experts whose names end in the type of their weights. MX formats have a byte for each 32.
constexpr Row<double> kExpertWeightBytes[] = {
    {0.5 + 1.0 / 32, "xmxfp4_"}, {1, "xfp8e4nv_ xfp8e4b8_"}, {2, "xbf16_ xfp16_"}};

// In lower case alone, "BatchedGemm" would hold BLAS's "dgemm" and "BiasGemm" its "sgemm".
std::string searchable(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i) {
    text += name[i];
    if (std::islower(static_cast<unsigned char>(name[i])) != 0 && name.substr(i + 1).starts_with("Gemm")) text += '_';
  }
  return lower(text);
}

bool matches(std::string_view name, std::string_view pattern) {
  const auto parts = split(pattern, ' ');
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

template <typename Value, std::size_t Size>
std::optional<Value> look_up(const Row<Value> (&table)[Size], std::string_view name) {
  for (const Row<Value>& row : table) {
    if (matches(name, row.pattern)) return row.value;
  }
  return std::nullopt;
}

// The number at the front of `text`, which is removed; 0 if there is none.
int take_number(std::string_view& text) {
  int number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

// Libraries put the output tile first: "_256x128_", "tilesize128x128x8", "_MT256x128x64".
void read_tile(std::string_view name, KernelClass& kernel) {
  for (const std::string_view lead : {"tilesize", "_mt", "_"}) {
    for (auto at = name.find(lead); at != std::string_view::npos; at = name.find(lead, at + 1)) {
      std::string_view rest = name.substr(at + lead.size());
      const int m = take_number(rest);
      if (m < 8 || m > 1024 || !rest.starts_with('x')) continue;
      rest.remove_prefix(1);
      const int n = take_number(rest);
      if (n < 8 || n > 1024) continue;
      kernel.tile_m = m;
      kernel.tile_n = n;
      return;
    }
  }
}

int operand_bytes(Precision precision) {
  constexpr std::array<int, kPrecisionCount> kBytes{8, 8, 4, 4, 2, 1, 1, 1};
  return kBytes[static_cast<std::size_t>(precision)];
}

void describe_math(std::string_view name, KernelClass& kernel) {
  kernel.tensor_cores = look_up(kTensorCores, name);
  kernel.matrix_vector = matches(name, "gemv gemmsn wvsplitk dot_kernel");
  kernel.experts = matches(name, "_matmul_ogs fused_moe_kernel marlin_moe");
  kernel.own_cache = kernel.category == Category::attention && matches(name, "mla delta_rule");
  if (kernel.experts) kernel.weight_bytes = look_up(kExpertWeightBytes, name).value_or(0);
  if (kernel.category != Category::attention) read_tile(name, kernel);
  if (kernel.tensor_cores == false) {
    kernel.precision = kernel.element_bytes == 8 || contains(name, "zgemm") ? Precision::fp64 : Precision::fp32;
    return;
  }
  if (kernel.tensor_cores == true) kernel.precision = look_up(kTensorPrecisions, name);
  if (!kernel.precision) return;
  kernel.element_bytes = operand_bytes(*kernel.precision);
  kernel.half_rate_mma = kernel.precision == Precision::fp16 && contains(name, "1688");
  kernel.block_scaled = matches(name, "block_scaled blockscaled mxfp8 mxf8");
  if (const auto at = name.rfind("_align"); at != std::string_view::npos) {
    std::string_view rest = name.substr(at + 6);
    const int elements = take_number(rest);
    kernel.unaligned = elements > 0 && elements < 16 / kernel.element_bytes;
  }
}

}  // namespace

bool does_matrix_math(Category category) { return category >= Category::matmul && category <= Category::attention; }
bool may_do_math(Category category) { return category == Category::unknown || does_matrix_math(category); }
bool streams_memory(Category category) { return category >= Category::softmax && category <= Category::optimizer; }

KernelClass classify_kernel(std::string_view name) {
  const std::string text = searchable(name);
  KernelClass kernel;
  kernel.element_bytes = look_up(kElementBytes, text).value_or(0);
  kernel.compiled = text.starts_with("triton_") || contains(text, "_fusion");
  // Inductor lists the fused operators after the kind of kernel, and a parameter's type may be named after anything.
  const std::string_view head = text.starts_with("triton_") ? std::string_view(text).substr(0, 11) : text;
  const auto by_function = look_up(kCategories, head.substr(0, head.rfind(">(")));
  kernel.category = by_function ? *by_function : look_up(kCategories, head).value_or(Category::unknown);
  // A matmul that also exchanges its result keeps the GPU's math busy, so its time is not exposed communication.
  // CUTLASS's kernels all have one name, and say what they are in its template's arguments.
  const std::string_view function = head.substr(0, head.find_first_of("<("));
  if (kernel.category == Category::communication &&
      matches(contains(function, "cutlass::") ? head : function, "gemm matmul")) {
    kernel.category = Category::matmul;
  }
  kernel.by_token = matches(head, "rotary _and_cache store_kvcache set_kv_buffer appendpagedkv");
  if (does_matrix_math(kernel.category)) describe_math(text, kernel);
  kernel.role = look_up(kRoles, text).value_or(Role::other);
  // The vector type uint4 is in the name of any kernel that draws random numbers.
  if (kernel.role == Role::quantized_weights && streams_memory(kernel.category) && !contains(text, "dequant"))
    kernel.role = Role::other;
  kernel.backward = matches(text, "backward bprop _bwd bwd_ bn_bw dgrad wgrad cutlassb_ _wrw");
  kernel.strided = contains(text, "elementwise_kernel") && !contains(text, "vectorized_");
  return kernel;
}

}  // namespace gpuwhy
