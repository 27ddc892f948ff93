#include "analysis/findings/wordings.hpp"

#include "base/format.hpp"

namespace gpuwhy::words {
namespace {

constexpr std::string_view kAhead =
    "Do that work once, before the loop, or off the main thread, so that the next input is ready while the GPU "
    "computes.";

// Of several wordings, that for the action's enum parameter.
template <typename Enum, std::size_t N>
std::string pick(const Action& action, const char* const (&wordings)[N]) {
  return wordings[static_cast<std::size_t>(std::get<Enum>(action.parameters))];
}

const Resize* resize_of(const Action& action) { return std::get_if<Resize>(&action.parameters); }

bool in_pytorch(const Program& program) { return program.framework == Framework::pytorch; }

// The switch of Transformers if the model is one of theirs, the general way if it is not, and both if that is unknown.
std::string by_model(const Program& program, std::string_view general, std::string_view in_transformers) {
  if (program.uses(Library::transformers)) return fmt::format("Pass {}.", in_transformers);
  if (program.has_stacks || !in_pytorch(program)) return fmt::format("{}.", general);
  return fmt::format("{}; in Transformers, pass {}.", general, in_transformers);
}

}  // namespace

std::string loader_workers(const Action& action, const Program& program) {
  const char* otherwise = "If the CPUs are already full, decode on the GPU or ask for more cores.";
  if (program.loader == Loader::with_workers) {
    return fmt::format("The loader's workers cannot keep up: double its num_workers. {}", otherwise);
  }
  const std::int64_t workers = resize_of(action)->to;
  if (program.uses(Library::trainer)) {
    return fmt::format("Load in the background: TrainingArguments(dataloader_num_workers={}). {}", workers, otherwise);
  }
  return fmt::format("Load in the background: DataLoader(num_workers={}, pin_memory=True, persistent_workers=True). {}",
                     workers, otherwise);
}

std::string move_host_work(const Action& /*action*/, const Program& program) {
  if (!program.uses(Library::tokenizer)) return std::string(kAhead);
  return "Tokenize once, before the loop, or off the main thread, so that the next batch is ready while the GPU "
         "computes.";
}

std::string find_host_work(const Action& /*action*/, const Program& program) {
  if (!in_pytorch(program)) return std::string(kAhead);
  return fmt::format(
      "Move that work, such as tokenizing or preprocessing, off the main thread or out of the loop{}. A new recording "
      "with gpuwhy run shows its line.",
      program.loader == Loader::none ? "" : "; if a DataLoader does it, set num_workers=8");
}

std::string cuda_graphs(const Action& /*action*/, const Program& program) {
  if (program.serves) {
    return "Let the engine replay its steps as CUDA graphs: drop --enforce-eager or --disable-cuda-graph, and capture "
           "this batch size.";
  }
  if (in_pytorch(program)) {
    return "Replay the step as a CUDA graph: torch.compile(model, mode=\"reduce-overhead\"), or torch.cuda.graph "
           "around "
           "all of it.";
  }
  if (program.framework == Framework::jax) return "Put more of the loop inside one jax.jit, with jax.lax.scan.";
  if (program.framework == Framework::cupy) {
    return "Record the loop's body as a CUDA graph with Stream.begin_capture(), and launch that.";
  }
  return "Capture the launches in a CUDA or HIP graph.";
}

std::string prepare_ahead(const Action& /*action*/, const Program& program) {
  return program.framework == Framework::jax
             ? "Let JAX prepare the next step while this one runs: call block_until_ready, or read a value, only every "
               "few steps."
             : "Prepare the next step while this one runs, or capture more of the step in the graph.";
}

std::string static_cache(const Action& /*action*/, const Program& program) {
  return by_model(program, "Give the cache a fixed size, and replay each token as a CUDA graph",
                  "cache_implementation=\"static\" to generate(), which then replays each token as a CUDA graph");
}

std::string kv_cache(const Action& /*action*/, const Program& program) {
  return by_model(program, "Keep a KV cache, and give the model only the newest token", "use_cache=True to generate()");
}

std::string grouped_experts(const Action& /*action*/, const Program& program) {
  return by_model(program, "Sort the tokens by expert, and run all experts as one grouped matmul",
                  "experts_implementation=\"grouped_mm\" when you load the model");
}

std::string sdpa(const Action& /*action*/, const Program& program) {
  if (program.framework == Framework::jax) return "Use jax.nn.dot_product_attention with implementation=\"cudnn\".";
  if (!in_pytorch(program)) return "Use a fused attention kernel, such as FlashAttention's or cuDNN's.";
  return by_model(program,
                  "Use F.scaled_dot_product_attention(q, k, v), with is_causal=True in the place of a causal mask",
                  "attn_implementation=\"sdpa\" when you load the model");
}

std::string no_anomaly_mode(const Action& /*action*/, const Program& program) {
  return program.uses(Library::lightning) ? "Remove detect_anomaly=True from the Trainer."
                                          : "Turn anomaly mode off: remove torch.autograd.set_detect_anomaly(True).";
}

std::string no_checkpointing(const Action& /*action*/, const Program& program) {
  if (program.uses(Library::trainer)) return "Set gradient_checkpointing=False in the TrainingArguments.";
  if (program.uses(Library::transformers)) return "Remove the call of gradient_checkpointing_enable().";
  return "Turn gradient checkpointing off, and keep the activations.";
}

std::string keep_data_on_gpu(const Action& /*action*/, const Program& program) {
  const char* how = in_pytorch(program)                     ? "do that work in PyTorch, without .cpu() or .numpy()"
                    : program.framework == Framework::numba ? "copy it once with cuda.to_device(), and pass that array"
                    : program.framework == Framework::cupy  ? "use CuPy's functions, without .get() or asnumpy()"
                    : program.framework == Framework::jax   ? "use jax.numpy in the place of NumPy"
                                                            : "copy it once before the loop, and once after";
  return fmt::format("Keep that data on the GPU: {}.", how);
}

std::string autocast(const Action& action, const Program& program) {
  const Dtype dtype = std::get<Dtype>(action.parameters);
  if (program.framework == Framework::jax) {
    return fmt::format("Cast the inputs and weights of the matmuls to jnp.{}, and keep the parameters in FP32{}.",
                       name_of(dtype), dtype == Dtype::float16 ? "; in training, scale the loss" : "");
  }
  if (!in_pytorch(program)) return "Give the matrix math inputs of 16 bits, and keep its sums in FP32.";
  const char* own = dtype == Dtype::float16 ? ", with its own GradScaler" : "";
  if (program.uses(Library::trainer)) {
    return fmt::format("Turn autocast on{}: TrainingArguments({}16=True).", own, dtype == Dtype::float16 ? "fp" : "bf");
  }
  if (program.uses(Library::lightning)) {
    return fmt::format("Turn autocast on{}: Trainer(precision=\"{}16-mixed\").", own,
                       dtype == Dtype::float16 ? "" : "bf");
  }
  const char* rest = dtype == Dtype::bfloat16 ? "; it keeps weights, softmax, norms and the loss in FP32"
                     : program.trains ? ", and scale the loss with torch.amp.GradScaler, or small gradients vanish"
                                      : "; in training, also use torch.amp.GradScaler";
  return fmt::format("Run the forward pass under torch.autocast(\"cuda\", torch.{}){}.", name_of(dtype), rest);
}

std::string tf32(const Action& action, const Program& program) {
  if (program.framework == Framework::jax) return "Allow TF32: set jax_default_matmul_precision to \"tensorfloat32\".";
  if (program.framework == Framework::cupy) return "Allow TF32: set CUPY_TF32=1.";
  if (!in_pytorch(program)) return "Allow TF32.";
  return pick<Tf32For>(action, {"Keep FP32 and allow TF32: torch.set_float32_matmul_precision(\"high\").",
                                "Keep FP32 and set torch.backends.cudnn.allow_tf32 = True."});
}

std::string narrow_activations(const Action& /*action*/, const Program& program) {
  if (!in_pytorch(program)) return "Store that data in 16 bits, and keep long sums in FP32.";
  return fmt::format(
      "Keep activations in 16 bits: use torch.autocast, and where it already is, cast the inputs of the residual "
      "stream "
      "with .to(torch.{}). Keep optimizer state and long sums in FP32{}.",
      name_of(program.half), program.half == Dtype::float16 && program.trains ? ", and use a GradScaler" : "");
}

std::string pad_dimension(const Action& action, const Program& program) {
  if (const Resize* size = resize_of(action); size != nullptr && size->from) {
    return fmt::format("Pad the size of {} to {}.", *size->from, size->to);
  }
  return fmt::format(
      "Pad the odd size, often a vocabulary, to a multiple of 64.{}",
      in_pytorch(program) ? " To see which it is, record with torch.profiler.profile(record_shapes=True)." : "");
}

std::string fill_waves(const Action& action, const Program& /*program*/) {
  const auto* shape = std::get_if<Reshape>(&action.parameters);
  if (shape == nullptr) return "Choose a batch or width that fills whole waves; gpuwhy gemm M N K lists the nearest.";
  const auto& [from, to] = *shape;
  const bool rows = to.m != from.m;
  return fmt::format("Use {} {} in the place of {}; gpuwhy gemm {} {} {} lists more.", rows ? to.m : to.n,
                     rows ? "rows" : "columns", rows ? from.m : from.n, from.m, from.n, from.k);
}

std::string whole_warps(const Action& action, const Program& /*program*/) {
  return fmt::format("Its blocks have {} threads: launch a multiple of {}, such as 256.",
                     resize_of(action)->from.value_or(0), resize_of(action)->to);
}

std::string batch_requests(const Action& /*action*/, const Program& program) {
  return program.serves ? "Batch more requests (continuous batching, speculative decoding)."
                        : "Use a larger batch, so that several sequences share each read of the weights.";
}

std::string compile(const Action& action, const Program& program) {
  if (program.framework == Framework::cupy)
    return "Fuse the expression into one kernel, with cupy.fuse or an ElementwiseKernel.";
  if (program.framework == Framework::jax) return "Put the whole chain inside one jax.jit.";
  if (!in_pytorch(program))
    return "Fuse each chain into one kernel, and recompute cheap results instead of storing them.";
  if (program.uses(Library::trainer))
    return "Have the Trainer use torch.compile: TrainingArguments(torch_compile=True).";
  return pick<CompileScope>(
      action, {"Compile the model: torch.compile(model).",
               "Use torch.compile on the model and its loss together, so that the logits are cast and read once."});
}

std::string library_kernel(const Action& action, const Program& /*program*/) {
  return pick<LibraryKernel>(
      action, {"Call F.rms_norm, which does this chain in one kernel.",
               "If this is a GELU, F.gelu does it in one kernel.", "If this is a SiLU, F.silu does it in one kernel."});
}

std::string fused_optimizer(const Action& /*action*/, const Program& program) {
  return program.uses(Library::trainer)
             ? "Make the optimizer one kernel: TrainingArguments(optim=\"adamw_torch_fused\")."
             : "Make the optimizer one kernel: pass it fused=True.";
}

std::string channels_last(const Action& /*action*/, const Program& program) {
  return fmt::format("Convert the model and its inputs with .to(memory_format=torch.channels_last{}).",
                     program.convolution_dims == 3 ? "_3d" : "");
}

std::string sparse_product(const Action& /*action*/, const Program& program) {
  if (program.uses(Library::geometric)) {
    return "Pass the layers a sparse adjacency matrix in the place of edge_index (ToSparseTensor), so that they "
           "aggregate with one spmm.";
  }
  return "Hold the indices as a sparse CSR matrix, and multiply by it (torch.sparse.mm), in the place of the gather "
         "and "
         "the scatter.";
}

std::string tune_matmuls(const Action& /*action*/, const Program& program) {
  if (!in_pytorch(program)) return "Have the library time its kernels for these shapes, or try a newer release of it.";
  return program.vendor == Vendor::amd
             ? "Have PyTorch time its kernels for these shapes: set PYTORCH_TUNABLEOP_ENABLED=1."
             : "Try other kernels for these shapes: set TORCH_BLAS_PREFER_CUBLASLT=1, or use a newer PyTorch.";
}

std::string raise_power_limit(const Action& action, const Program& /*program*/) {
  if (const Resize* watts = resize_of(action)) {
    return fmt::format("If the host can feed and cool it, raise the limit towards this model's {} W (nvidia-smi -pl).",
                       watts->to);
  }
  return "See whether nvidia-smi -q -d POWER allows a higher limit; lower precision also takes less power per FLOP.";
}

}  // namespace gpuwhy::words
