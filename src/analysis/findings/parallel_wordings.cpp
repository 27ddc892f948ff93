#include "analysis/findings/parallel_wordings.hpp"

#include "base/format.hpp"

namespace gpuwhy {
namespace {

std::string_view overlap_in_any_program(Parallelism parallelism) {
  switch (parallelism) {
    case Parallelism::tensor:
      return "Keep tensor parallelism inside a node and no wider than memory needs, and overlap each collective with "
             "pieces of its matmul.";
    case Parallelism::context:
      return "Exchange the next block of keys and values while attention runs on this one, and keep context "
             "parallelism "
             "inside a node.";
    case Parallelism::pipeline:
      return "Send and receive between stages while the next microbatch computes, and send 16 bits.";
    case Parallelism::expert:
      return "Split the batch, so that one part's all-to-all runs beside another's compute. Send narrower types, and "
             "keep "
             "the group inside a node.";
    default:
      return "Run collectives on a stream of their own beside compute, or send less.";
  }
}

std::string_view overlap_in_pytorch(Parallelism parallelism) {
  switch (parallelism) {
    case Parallelism::data:
      return "Overlap the gradients' all-reduce with the backward pass (DDP's bucket_cap_mb, or async_op=True), and "
             "send "
             "less: bf16_compress_hook, and no_sync() while accumulating.";
    case Parallelism::sharded:
      return "Prefetch the next layer's weights (FSDP's forward_prefetch or set_modules_to_forward_prefetch), keep "
             "them "
             "with reshard_after_forward=False if memory allows, send 16 bits, and shard only within a node.";
    case Parallelism::unknown:
      return "Start each collective early with async_op=True and wait only where its result is needed, or send less.";
    default:
      return overlap_in_any_program(parallelism);
  }
}

}  // namespace

std::string words::overlap_collectives(const Action& action, const Program& program) {
  const auto* given = std::get_if<Parallelism>(&action.parameters);
  const Parallelism parallelism = given != nullptr ? *given : Parallelism::unknown;
  if (program.serves && parallelism <= Parallelism::tensor) {
    return "Use the smallest tensor-parallel size that holds the model and its KV cache, inside one node, and give the "
           "other GPUs to more replicas.";
  }
  if (program.framework == Framework::jax) {
    return "Let XLA run collectives beside compute, with XLA_FLAGS=--xla_gpu_enable_latency_hiding_scheduler=true, and "
           "lay the mesh axis that sends most inside a node.";
  }
  return std::string(program.framework == Framework::pytorch ? overlap_in_pytorch(parallelism)
                                                             : overlap_in_any_program(parallelism));
}

std::string words::more_microbatches(const Action& action, const Program& program) {
  if (program.serves)
    return "Keep more microbatches in the pipeline, by serving more requests at once, or use fewer stages.";
  const auto* count = std::get_if<Resize>(&action.parameters);
  if (count == nullptr || !count->from) return "Use more microbatches: split the same batch into twice as many.";
  return fmt::format("Use more microbatches: split the same batch into {} rather than {}.", count->to, *count->from);
}

std::string words::interleave_stages(const Action&, const Program& program) {
  if (program.serves) return "Inside a node, tensor parallelism has no bubble.";
  return fmt::format(
      "For the rest, give each rank several stages, in an interleaved or a zero-bubble schedule{}.",
      program.framework == Framework::pytorch ? " (ScheduleInterleaved1F1B, ScheduleZBVZeroBubble)" : "");
}

std::string words::balance_experts(const Action&, const Program& program) {
  if (program.serves) return "Turn on the engine's load balancer for experts, which moves and copies the busiest ones.";
  return "Even out the experts' load: raise the router's balancing loss or cap each expert's tokens, and put the "
         "busiest "
         "experts on different ranks.";
}

std::string words::check_links(const Action&, const Program& program) {
  const bool amd = program.vendor == Vendor::amd;
  return fmt::format(
      "Check the links of these ranks: {} shows how they are wired, NCCL_DEBUG=INFO which transport is used, and {} "
      "what "
      "each pair carries. Unset NCCL_P2P_DISABLE and NCCL_IB_DISABLE.",
      amd ? "rocm-smi --showtopo" : "nvidia-smi topo -m", amd ? "rccl-tests" : "nccl-tests");
}

}  // namespace gpuwhy
