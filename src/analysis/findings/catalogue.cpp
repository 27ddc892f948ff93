#include "analysis/findings/catalogue.hpp"

#include <algorithm>

#include "analysis/findings/engine_advice.hpp"
#include "analysis/findings/parallel_wordings.hpp"
#include "analysis/findings/wordings.hpp"

namespace gpuwhy {
namespace {

constexpr Spread kKernelModel{0.9, 1.5};    // bounds what kTimeAfterFix gives
constexpr Spread kPartlyApplies{0.5, 1.5};  // not all work can be divided or sorted, and caches hide some waste
constexpr Spread kHostWork{0.7, 1};         // some of it stays on the main thread
constexpr Spread kCopies{0.6, kAllOfIt};
constexpr Spread kSyncs{0.7, 1.5};
constexpr Spread kLaunches{0.85, 1};
constexpr Spread kNarrowing{0.6, 1.3};  // some tensors stay wide, and casts are added
constexpr Spread kClock{1.0 / 3, 1};    // memory-bound kernels hardly follow the clock

constexpr std::string_view kPinnedCopies =
    "Copy from pinned memory on a stream of its own, while kernels run. Keep data that is reused on the GPU.";
constexpr std::string_view kWaitLess = "Keep values on the GPU, and wait for it only when the host needs a result.";
constexpr bool kKeepsLaunches = true;

namespace catalogue {
using enum ActionId;
using enum SideEffect;
// clang-format off
constexpr CatalogueRow kRows[] = {
    {own_gpu, none, {0.9, 1},
     "Give the job a GPU of its own; nvidia-smi lists the other processes. If they must share it, MPS runs small jobs "
     "side by side, and MIG gives each a fixed part."},
    {loader_workers, none, kHostWork, words::loader_workers},
    {keep_allocator_cache, memory, kHostWork, "Allocate once, before the steps, and reuse it.",
     "Remove torch.cuda.empty_cache() from the step. If there is none, memory is fragmented: set "
     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {fixed_shapes, none, kHostWork, "Allocate and compile once: pad varying shapes to a few sizes.",
     "Pad varying shapes to a few sizes. TORCH_LOGS=recompiles names what compiles again."},
    {move_host_work, none, kHostWork, words::move_host_work},
    {find_host_work, none, kHostWork, words::find_host_work},
    {reduce_on_gpu, none, kCopies,
     "Reduce results on the GPU before they leave it. Copy what remains into pinned memory on a stream of its own.",
     "Reduce results on the GPU before they leave it. Copy what remains into a pinned tensor on a side stream, with "
     ".copy_(result, non_blocking=True)."},
    {pin_memory, none, kCopies, kPinnedCopies,
     "Pin the memory (pin_memory=True, or cudaMallocHost) and copy the next batch on a side stream with .to(device, "
     "non_blocking=True) while this one computes. Keep data that is reused on the GPU, and send narrow types."},
    {overlap_copies, none, kCopies, kPinnedCopies,
     "Copy the next batch on a side stream with .to(device, non_blocking=True) while this one computes. Keep data that "
     "is reused on the GPU, and send narrow types."},
    {no_synchronize, none, kSyncs, kWaitLess,
     "Remove torch.cuda.synchronize() from the step; to time its parts, use torch.cuda.Event."},
    {async_uploads, none, kSyncs, kWaitLess,
     "Each upload waits for the queue. Make constants once, on the GPU, and send the rest from pinned memory with "
     ".to(device, non_blocking=True)."},
    {keep_values_on_gpu, none, kSyncs, kWaitLess,
     "Keep values on the GPU: call .item(), .cpu() or print only every few steps, and use torch.where for branches. "
     "torch.cuda.set_sync_debug_mode(1) names each line."},
    {cuda_graphs, memory, kLaunches, words::cuda_graphs},
    {prepare_ahead, none, kLaunches, words::prepare_ahead},
    {larger_batch, training, {}, "Give each kernel more work, with a larger batch or by merging small ones.", "Use a larger batch."},
    {balance_ranks, none, {0.5, 1},
     "Even out the work: balance batch and sequence lengths, move logging off that rank, and check its GPU's clocks "
     "and its CPUs. A report on that rank's file alone shows its own fixes."},
    {overlap_collectives, none, {0.4, kAllOfIt}, words::overlap_collectives},
    {more_microbatches, rounding, {0.7, 1}, words::more_microbatches},
    {interleave_stages, memory, {0.3, 1}, words::interleave_stages},
    {balance_stages, none, {0.5, 1},
     "Even out the stages: move layers from the busiest one to the others, counting the embedding and the loss as "
     "layers. If it holds no more than they do, check its GPU's clocks."},
    {balance_experts, training, {0.4, 1}, words::balance_experts},
    {check_links, none, {0.5, 1.1}, words::check_links},
    {static_cache, memory, {}, words::static_cache},
    {grouped_experts, rounding, {}, words::grouped_experts},
    {whole_sequence, rounding, {},
     "Pass the whole sequence to nn.LSTM or nn.GRU, in the place of the loop over their cells."},
    {no_anomaly_mode, none, {}, words::no_anomaly_mode},
    {jit, rounding, {}, "Wrap the whole step in jax.jit."},
    {keep_data_on_gpu, none, {}, words::keep_data_on_gpu},
    {prefetch_pages, none, {},
     "Move managed memory with cudaMemPrefetchAsync before the kernel needs it, or keep it in cudaMalloc's."},

    {autocast, precision, kKernelModel, words::autocast, {}, kKeepsLaunches},
    {tf32, precision, {}, words::tf32, {}, kKeepsLaunches},
    {narrow_activations, precision, kNarrowing, words::narrow_activations, {}, kKeepsLaunches},
    {no_fp64, precision, kKernelModel, "Use FP32 or 16 bits. If the job needs FP64, pass --precision fp64.",
     "Cast with .float() where the data enters (NumPy's arrays are FP64 by default), and run matmuls under "
     "torch.autocast. If the job needs FP64, pass --precision fp64.", kKeepsLaunches},
    {sdpa, rounding, kKernelModel, words::sdpa},
    {fused_sdpa_backend, rounding, kKernelModel, words::sdpa,
     "F.scaled_dot_product_attention fell back to its math back end. Allow the fused ones; under "
     "sdpa_kernel(SDPBackend.FLASH_ATTENTION), PyTorch says what rules them out."},
    {pad_dimension, memory, kKernelModel, words::pad_dimension, {}, kKeepsLaunches},
    {contiguous_operand, none, kKernelModel,
     "The sizes are aligned, so an operand starts at an odd offset: copy it to an aligned one.",
     "The sizes are aligned, so an operand starts at an odd offset: make it .contiguous().", kKeepsLaunches},
    {batch_matmuls, rounding, kPartlyApplies,
     "Give it more output: a larger batch, or several such matmuls as one batched call.",
     "Give it more output: a larger batch, or several such matmuls as one torch.bmm.", kKeepsLaunches},
    {split_rows, rounding, kPartlyApplies,
     "Launch several blocks for each SM: give it more rows, or split each long row into chunks and combine them.",
     "Give it more rows, or split each long row into chunks and combine them (torch.compile does). In your own kernel, "
     "launch several blocks for each SM.", kKeepsLaunches},
    {fill_waves, training, kKernelModel, words::fill_waves, {}, kKeepsLaunches},
    {coalesce, none, kPartlyApplies,
     "Let neighbouring threads touch neighbouring addresses: index the innermost dimension with threadIdx.x, keep each "
     "field in its own array, or go through a tile of shared memory. For a tensor, store it in the order in which it "
     "is read.", {}, kKeepsLaunches},
    {whole_warps, none, kPartlyApplies, words::whole_warps, {}, kKeepsLaunches},
    {group_by_branch, none, kPartlyApplies,
     "Make neighbouring threads take the same path: sort or group the work by branch and by loop length, or give each "
     "case its own kernel.", {}, kKeepsLaunches},
    {less_accumulation, memory, {}, "Use a larger batch, with fewer steps of gradient accumulation."},
    {batch_requests, memory, {}, words::batch_requests},
    {quantize_weights, precision, {}, "Quantize the weights to 8 or 4 bits."},
    {compile, rounding, kKernelModel, words::compile},
    {library_kernel, rounding, {}, "Call a library's kernel for the chain.", words::library_kernel},
    {fused_optimizer, rounding, kKernelModel, "Make the optimizer one kernel.", words::fused_optimizer},
    {channels_last, rounding, {0.6, 1}, "Keep the tensors of convolutions in NHWC.",
     words::channels_last},
    {kv_cache, memory, {}, words::kv_cache},
    {no_checkpointing, memory, {}, words::no_checkpointing},
    {sparse_gradients, training, {},
     "Make the large embeddings with sparse=True. SGD takes their gradients as they are; for Adam, give them to "
     "SparseAdam."},
    {sparse_product, rounding, {}, words::sparse_product},
    {tune_matmuls, rounding, {}, words::tune_matmuls},
    {faster_attention, rounding, {}, "Try another attention kernel, such as the newest FlashAttention for this card.",
     "Try another attention back end with torch.nn.attention.sdpa_kernel, or the newest FlashAttention for this card."},
    {faster_experts, rounding, {}, "Try another kernel for the experts' matmuls, or tune this one for this card."},
    {quantize_kv_cache, precision, {}, "Keep the KV cache in 8 bits."},
    {larger_chunks, memory, {}, "Read prompts in larger chunks."},
    {mix_prefill, none, {}, "Let replies go on in the steps that read prompts."},

    {use_idle_instances, none, {},
     "Put work on the idle instances, or give their slices to the busy ones."},
    {release_gpu, none, {}, "Give it work, or release it."},
    {free_holder, none, {}, "End or shrink what holds it, or let other work share it."},
    {find_waits, none, {}, "Find what it waits for between its busy stretches: gpuwhy run -- COMMAND."},
    {feed_gpu, none, {}, "Feed it faster: more data-loading workers, larger batches or more requests at once."},
    {relieve_cpus, none, {},
     "The CPUs hold it back: move decoding and augmentation to the GPU, or use a host with more CPUs per GPU."},
    {find_small_kernels, none, {0.5, kAllOfIt},
     "Look for tiny kernels, a small batch, or a collective that spins while it waits for another rank."},
    {check_power_supply, none, kClock, "Check the power supply and its cables, then the cooling."},
    {check_cooling, none, kClock,
     "Check the fans, the airflow and the inlet temperature; if its neighbours run cooler, have it serviced."},
    {raise_power_limit, none, kClock, words::raise_power_limit},
    {use_less_memory, training, {},
     "Leave room: a smaller batch, activation checkpointing, or sharded optimizer state."},
    {expandable_segments, none, {},
     "The rest is fragmented: set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
};
// clang-format on
static_assert(std::size(kRows) == static_cast<std::size_t>(ActionId::count));
static_assert(std::ranges::is_sorted(kRows, [](const CatalogueRow& a, const CatalogueRow& b) { return a.id <= b.id; }));
}  // namespace catalogue

}  // namespace

const CatalogueRow& row_of(ActionId id) { return catalogue::kRows[static_cast<std::size_t>(id)]; }

// A server trains nothing, and JAX is told to use a scan where others capture a graph.
SideEffect risk_of(const Action& action, const Program& program) {
  if (action.id == ActionId::balance_experts && program.serves) return SideEffect::memory;
  if (action.id == ActionId::cuda_graphs && program.framework == Framework::jax) return SideEffect::none;
  return row_of(action.id).side_effect;
}

std::vector<Parameter> parameters_of(const Action& action) {
  const auto& given = action.parameters;
  if (const auto* size = std::get_if<Resize>(&given)) {
    if (!size->from) return {{"to", size->to}};
    return {{"from", *size->from}, {"to", size->to}};
  }
  if (const auto* shape = std::get_if<Reshape>(&given)) {
    const auto& [from, to] = *shape;
    return {{"m", from.m}, {"n", from.n}, {"k", from.k}, {"to_m", to.m}, {"to_n", to.n}};
  }
  if (const auto* dtype = std::get_if<Dtype>(&given)) return {{"dtype", name_of(*dtype)}};
  if (const auto* kernels = std::get_if<Tf32For>(&given)) return {{"for", name_of(*kernels)}};
  if (const auto* split = std::get_if<Parallelism>(&given)) return {{"parallelism", name_of(*split)}};
  if (const auto* scope = std::get_if<CompileScope>(&given)) return {{"scope", name_of(*scope)}};
  if (const auto* kernel = std::get_if<LibraryKernel>(&given)) return {{"kernel", name_of(*kernel)}};
  return {};
}

bool is_automatic(const Action& action, const Program& program) {
  using enum ActionId;
  constexpr ActionId kOfPytorch[] = {compile,         cuda_graphs,         autocast,       tf32,
                                     channels_last,   fused_optimizer,     loader_workers, pin_memory,
                                     no_anomaly_mode, keep_allocator_cache};
  constexpr ActionId kOfTransformers[] = {sdpa, static_cache, kv_cache, grouped_experts, no_checkpointing};
  if (program.engine != Engine::none) return false;
  return (program.framework == Framework::pytorch && std::ranges::count(kOfPytorch, action.id) > 0) ||
         (program.uses(Library::transformers) && std::ranges::count(kOfTransformers, action.id) > 0);
}

std::string words_of(const Action& action, const Program& program) {
  if (std::optional<std::string> words = engine_words(action, program)) return std::move(*words);
  const CatalogueRow& row = row_of(action.id);
  const bool own_words = program.framework == Framework::pytorch && row.pytorch != CatalogueRow::Words{};
  const CatalogueRow::Words& words = own_words ? row.pytorch : row.plain;
  const auto* text = std::get_if<std::string_view>(&words);
  return text != nullptr ? std::string(*text) : std::get<CatalogueRow::Wording*>(words)(action, program);
}

}  // namespace gpuwhy
