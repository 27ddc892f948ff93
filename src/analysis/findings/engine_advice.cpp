#include "analysis/findings/engine_advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace gpuwhy {
namespace {

struct EngineRow {
  ActionId id;
  std::array<std::string_view, 3> words;  // for vLLM, SGLang and TensorRT-LLM; the fields are from a Resize
};

// Checked against vLLM 0.36, SGLang 1.0.1, and the manual of TensorRT-LLM 1.3, whose keys go in its --config file.
// clang-format off
constexpr EngineRow kEngineRows[] = {
    {ActionId::batch_requests,
     {"Batch more requests. If they queue, raise --max-num-seqs{past}, and --gpu-memory-utilization if the KV cache is "
      "full. If they do not, send more at once.",
      "Batch more requests. If they queue, raise --max-running-requests{past}, and --mem-fraction-static if the KV "
      "cache is full. If they do not, send more at once.",
      "Batch more requests. If they queue, raise --max_batch_size{past}, and kv_cache_config.free_gpu_memory_fraction "
      "if the KV cache is full. If they do not, send more at once."}},
    {ActionId::cuda_graphs,
     {"Replay these steps as CUDA graphs: drop --enforce-eager, or raise --max-cudagraph-capture-size{to}.",
      "Replay these steps as CUDA graphs: drop --disable-decode-cuda-graph, or raise --cuda-graph-max-bs-decode{to} "
      "(before 1.0, --disable-cuda-graph and --cuda-graph-max-bs).",
      "Replay these steps as CUDA graphs: in cuda_graph_config, set enable_padding, and raise max_batch_size{to}."}},
    {ActionId::prepare_ahead,
     {"Schedule the next step while this one runs: pass --async-scheduling. If that is on, the scheduler is slower than "
      "the GPU: give its process a free, fast core.",
      "Schedule the next step while this one runs: drop --disable-overlap-schedule. If that is not set, the scheduler "
      "is slower than the GPU: give its process a free, fast core.",
      "Schedule the next step while this one runs: set disable_overlap_scheduler to false. If it is, the scheduler is "
      "slower than the GPU: give its process a free, fast core."}},
    {ActionId::balance_experts,
     {"Have the engine move and copy the busiest experts: --enable-eplb.",
      "Have the engine move and copy the busiest experts: --enable-eplb.",
      "Have the engine move and copy the busiest experts: set moe_config.load_balancer."}},
    {ActionId::quantize_kv_cache,
     {"Keep the KV cache in 8 bits: --kv-cache-dtype fp8.",
      "Keep the KV cache in 8 bits: --kv-cache-dtype fp8_e4m3.",
      "Keep the KV cache in 8 bits: set kv_cache_config.dtype to fp8."}},
    {ActionId::larger_chunks,
     {"Read prompts in larger chunks: raise --max-num-batched-tokens{from}{to}.",
      "Read prompts in larger chunks: raise --chunked-prefill-size{from}{to}.",
      "Read prompts in larger chunks: raise --max_num_tokens{from}{to}."}},
    {ActionId::mix_prefill,
     {"Let replies go on in the steps that read prompts: --enable-chunked-prefill.",
      "Let replies go on in the steps that read prompts: --enable-mixed-chunk.",
      "Let replies go on in the steps that read prompts: set enable_chunked_prefill to true."}},
    {ActionId::faster_experts,
     {"Try another kernel for the experts with --moe-backend.",
      "Try another kernel for the experts with --moe-runner-backend.",
      "Try another kernel for the experts with moe_config.backend."}},
    {ActionId::faster_attention,
     {"Try another attention kernel with --attention-backend.",
      "Try another attention kernel with --attention-backend.",
      "Try another attention kernel with attn_backend."}},
};
// clang-format on

constexpr std::string_view kInFp8[] = {
    "Run the matmuls in FP8: --quantization fp8, or serve an FP8 checkpoint.",
    "Run the matmuls in FP8: --quantization fp8, or serve an FP8 checkpoint.",
    "Run the matmuls in FP8: serve a checkpoint that TensorRT Model Optimizer has quantized."};

// The host's time between an engine's steps is its scheduler's.
ActionId as_for_engine(ActionId id) {
  using enum ActionId;
  return id == move_host_work || id == find_host_work ? prepare_ahead : id;
}

}  // namespace

bool can_be_made(const Action& action, const Program& program) {
  using enum ActionId;
  constexpr ActionId kInCode[] = {
      loader_workers,     reduce_on_gpu, pin_memory,     overlap_copies,     no_synchronize,   async_uploads,
      keep_values_on_gpu, larger_batch,  static_cache,   grouped_experts,    keep_data_on_gpu, narrow_activations,
      pad_dimension,      split_rows,    batch_matmuls,  contiguous_operand, fill_waves,       coalesce,
      whole_warps,        compile,       library_kernel, group_by_branch,    channels_last,    sparse_product};
  return program.engine == Engine::none || std::ranges::count(kInCode, action.id) == 0;
}

std::optional<std::string> engine_words(const Action& action, const Program& program) {
  if (program.engine == Engine::none) return std::nullopt;
  const auto engine = static_cast<std::size_t>(program.engine) - 1;
  if (action.id == ActionId::feed_gpu) return "Send this server more requests, or run fewer copies of it.";
  if (action.id == ActionId::balance_ranks) {
    return "Check that rank's GPU clocks, and that its process has a core to itself. A report on its file alone shows "
           "its own fixes.";
  }
  if (action == Action{ActionId::overlap_collectives, Parallelism::expert} && program.engine != Engine::tensorrt_llm) {
    return fmt::format("Let one half of the batch compute during the other's all-to-all: {}.",
                       program.engine == Engine::vllm ? "--enable-dbo" : "--enable-two-batch-overlap");
  }
  if (action.id == ActionId::quantize_weights) {
    return std::string(program.has_fp8 ? kInFp8[engine]
                                       : "Serve a checkpoint with weights of 8 or 4 bits (AWQ, GPTQ).");
  }
  const auto* row = std::ranges::find(kEngineRows, as_for_engine(action.id), &EngineRow::id);
  if (row == std::end(kEngineRows)) return std::nullopt;
  const auto* size = std::get_if<Resize>(&action.parameters);
  const std::optional<std::int64_t> from = size != nullptr ? size->from : std::nullopt;
  const auto phrase = [](std::string_view word, std::optional<std::int64_t> number) {
    return number ? fmt::format(" {} {}", word, *number) : "";
  };
  return fmt::format(fmt::runtime(row->words[engine]), fmt::arg("past", phrase("past", from)),
                     fmt::arg("from", phrase("from", from)),
                     fmt::arg("to", phrase("to", size != nullptr ? std::optional(size->to) : std::nullopt)));
}

}  // namespace gpuwhy
