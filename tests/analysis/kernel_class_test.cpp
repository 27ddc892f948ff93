#include "analysis/kernels/kernel_class.hpp"

#include <gtest/gtest.h>

#include "analysis/kernels/occupancy.hpp"

namespace gpuwhy {
namespace {

TEST(KernelClass, TellsThePipeOfMatrixMath) {
  const std::pair<const char*, Precision> cases[] = {
      {"nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", Precision::fp16},
      {"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4", Precision::fp32},
      {"sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_nhwckrsc_nhwc", Precision::tf32},
      {"cutlass_80_tensorop_s1688gemm_128x64_16x6_nn_align4", Precision::tf32},
      {"volta_sgemm_128x64_nt", Precision::fp32},
      {"Cijk_Alik_Bljk_BBS_BH_MT256x32x64_MI16x16x1", Precision::fp16},
      {"sm90_xmma_gemm_e4m3bf16_e4m3f32_f32_tn_n", Precision::fp8},
  };
  for (const auto& [name, pipe] : cases) EXPECT_EQ(classify_kernel(name).precision, pipe) << name;
}

TEST(KernelClass, IsNotMisledByWordsInAName) {
  const std::pair<const char*, Category> cases[] = {
      {"triton_poi_fused_convolution_relu_0", Category::elementwise},
      {"void cublasLt::splitKreduce_kernel<32, 16, int, float>(Params)", Category::reduction},
      {"void vllm::rotary_embedding_kernel<c10::BFloat16, true>(long const*)", Category::elementwise},
      {"dpsk::ep::internode::dispatch<4>", Category::communication},
      {"__amd_rocclr_copyBuffer", Category::copy},
      {"my_kernel", Category::unknown},
  };
  for (const auto& [name, category] : cases) EXPECT_EQ(classify_kernel(name).category, category) << name;
}

TEST(KernelClass, AlignmentCountsInBytes) {
  EXPECT_TRUE(classify_kernel("cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_32x3_tn_align4").unaligned);
  EXPECT_FALSE(classify_kernel("cutlass_80_tensorop_s1688gemm_128x64_16x6_nn_align4").unaligned);
}

TEST(KernelName, KeepsWhatTellsKernelsApart) {
  EXPECT_EQ(short_kernel_name("void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
                              "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>)"),
            "elementwise add");
  EXPECT_EQ(short_kernel_name("void (anonymous namespace)::softmax_warp_forward<float, 10>(float*)"),
            "softmax_warp_forward");
  EXPECT_EQ(short_kernel_name("_ZN5aiter7rmsnormIDF16bEEvPT_"), "rmsnorm");
}

TEST(Occupancy, TheScarcestResourceLimitsResidentBlocks) {
  const DeviceInfo device{.threads_per_sm = 2048, .registers_per_sm = 65536, .shared_bytes_per_sm = 228 << 10};
  const Occupancy by_registers =
      occupancy_of({.grid = {250, 1, 1}, .block = {256, 1, 1}, .registers = 128}, device, 100);
  EXPECT_EQ(by_registers.warps, 0.25);
  EXPECT_EQ(by_registers.waves, 1.25);
  EXPECT_EQ(by_registers.sm_active, 0.75);
  EXPECT_EQ(occupancy_of({.grid = {300, 1, 1}, .block = {128, 1, 1}, .shared_bytes = 200 << 10}, device, 100).waves, 3);
}

TEST(ShortName, TellsTheLoopsOfOneKernelApartByTheirFunctor) {
  const std::pair<const char*, const char*> cases[] = {
      {"void Kokkos::Impl::cuda_parallel_launch_constant_memory<Kokkos::Impl::ParallelFor<LAMMPS_NS::PairEAM<"
       "Kokkos::Cuda>, Kokkos::RangePolicy<Kokkos::Cuda, LAMMPS_NS::TagKernelC<1, 0> >, Kokkos::Cuda> >()",
       "ParallelFor PairEAM TagKernelC"},
      {"void Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelReduce<dot(Kokkos::View<double*>)::"
       "{lambda(int, double&)#2}, Kokkos::RangePolicy<>, Kokkos::Cuda> >(Kokkos::Impl::ParallelReduce<Other>)",
       "ParallelReduce dot lambda 2"},
      {"void RAJA::policy::cuda::impl::forallp_cuda_kernel<RAJA::policy::cuda::cuda_exec_explicit<(unsigned long)256>, "
       "1ul, RAJA::Iterators::numeric_iterator<long, long, long*>, void rajaperf::basic::DAXPY::runCuda<256ul>("
       "rajaperf::VariantID)::[lambda(long) (instance 1)], long>(T2, T3)",
       "forall runCuda lambda 1"},
      {"void cub::CUB_300001_SM_900::detail::transform::transform_kernel<cub::CUB_300001_SM_900::detail::transform::"
       "policy_hub<false, cuda::std::__4::tuple<float*> >::policy900, int, (anonymous namespace)::Damp, float*>(int)",
       "transform_kernel Damp"},
      {"void cub::DeviceReduceKernel<cub::DeviceReducePolicy<float>::Policy600, float*, thrust::plus<float> >(float*)",
       "DeviceReduceKernel plus"},
      {"_ZN8__main__5halveB2v1B4cw51E5ArrayIfLi1EE", "halve"},
  };
  for (const auto& [name, expected] : cases) EXPECT_EQ(short_kernel_name(name), expected);
}

TEST(KernelClass, ServingEnginesKernelsHaveTheirCategories) {
  using enum Category;
  const std::pair<Category, std::vector<const char*>> families[] = {
      {attention,
       {"flash_fwd_splitkv_mla_kernel", "cutlass::device_kernel<flash::FlashAttnFwdCombine<int> >",
        "kernel_FlashAttentionForwardSm100", "flashinfer::BatchMLAPagedAttentionKernel",
        "BatchPrefillWithPagedKVCacheKernel", "BatchDecodeWithPagedKVCacheKernel",
        "flashinfer::PrefillWithKVCacheKernel", "flashinfer::PersistentVariableLengthMergeStatesKernel",
        "kernel_unified_attention_3d", "_fwd_grouped_kernel_stage1", "_fwd_kernel_stage2",
        "vllm::merge_attn_states_kernel", "fused_recurrent_gated_delta_rule_fwd_kernel"}},
      {matmul,
       {"deep_gemm::sm90_fp8_gemm_1d2d_impl", "marlin::Marlin",
        "cutlass::device_kernel<machete::MacheteKernelTemplate<half> >", "_w8a8_triton_block_scaled_mm",
        "fused_moe_kernel", "_matmul_ogs_NNT_bf16xbf16xmxfp4_16x128x256x1", "gemm_one_shot_all_reduce_kernel",
        "void cutlass::Kernel<flux::GemmReduceScatter>(Params)", "kernel_all_gather_matmul"}},
      {communication,
       {"deep_ep::intranode::dispatch", "dpsk::ep::internode::combine", "vllm::cross_device_reduce_1stage",
        "allreduce_fusion_kernel_oneshot_lamport", "userbuffers_fp16_sum_inplace_gpu_rr_rs_oop<8>(int)",
        "mscclKernel_Sum_half", "multimem_all_gather_kernel", "one_shot_all_reduce_kernel<GemmTraits>(int)"}},
      {elementwise, {"flashinfer::BatchQKApplyRotaryPosIdsKernel", "per_token_group_quant_8bit_kernel"}},
      {reduction,
       {"flashinfer::sampling::TopKTopPSamplingFromProbKernel", "vllm::moe::topkGating", "moe_sum_vec_kernel"}},
      {indexing, {"vllm::moe::moe_align_block_size_kernel", "index_elementwise_kernel<index_copy_kernel_impl<int> >"}},
      {copy, {"vllm::reshape_and_cache_flash_kernel", "vllm::concat_and_cache_mla_kernel"}},
      {convolution, {"_causal_conv1d_update_kernel"}},
      {norm, {"aiter::add_rmsnorm_quant_kernel"}},
  };
  for (const auto& [category, names] : families) {
    for (const char* name : names) EXPECT_EQ(classify_kernel(name).category, category) << name;
  }
}

TEST(KernelClass, RandomNumbersAreNoSignOfQuantizedWeights) {
  EXPECT_EQ(classify_kernel("distribution_elementwise_grid_stride_kernel<unsigned int, uint4>").role, Role::other);
  EXPECT_EQ(classify_kernel("gemv_int4_kernel").role, Role::quantized_weights);
}

}  // namespace
}  // namespace gpuwhy
