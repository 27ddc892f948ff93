#include "analysis/findings/telemetry_rule.hpp"
#include "base/format.hpp"

namespace gpuwhy {
namespace {

// Inference servers fill 90% on purpose.
constexpr double kNearlyFull = 0.95;
// The allocator does not see the CUDA context and the libraries' own buffers.
constexpr double kAllocatorNearlyFull = 0.92;
constexpr double kWellPacked = 0.8;

Finding risk(std::string summary, ActionId action) {
  return {.actions = {{{action}}}, .summary = std::move(summary), .evidence = Evidence::measured, .risk = true};
}

std::optional<Finding> from_allocator(const AllocatorUse& allocator, std::optional<double> total) {
  const auto reserved = static_cast<double>(allocator.peak_reserved_bytes);
  const auto allocated = static_cast<double>(allocator.peak_allocated_bytes);
  if (allocator.failures == 0 && !(total > 0.0 && reserved >= kAllocatorNearlyFull * *total)) return std::nullopt;
  std::string summary =
      allocator.failures != 0
          ? fmt::format("{} ran out of memory.", format_count(allocator.failures, "allocation"))
          : fmt::format("The allocator reserved {} of {}.", format_bytes(reserved), format_bytes(total));
  if (allocated >= kWellPacked * reserved) return risk(std::move(summary), ActionId::use_less_memory);
  summary += fmt::format(" Tensors filled at most {} of what it had reserved.", format_percent(allocated / reserved));
  return risk(std::move(summary), ActionId::expandable_segments);
}

}  // namespace

std::optional<Finding> rules::memory_pressure(const GpuTelemetry& it) {
  // An engine gives its KV cache all the memory that it may.
  const bool of_engine = it.gpu.timeline && it.gpu.timeline->step_source == StepSource::engine_steps;
  if (of_engine && it.recorded.allocator.value_or(AllocatorUse{}).failures == 0) return std::nullopt;
  if (it.recorded.allocator) return from_allocator(*it.recorded.allocator, it.recorded.device.memory_bytes);
  if (!it.gpu.use || !(it.gpu.use->peak_memory_share >= kNearlyFull)) return std::nullopt;
  Finding finding = risk(fmt::format("Memory was {} full at its peak, so a larger input may not fit.",
                                     format_percent(it.gpu.use->peak_memory_share)),
                         ActionId::use_less_memory);
  finding.caveat = "vLLM, JAX and TensorFlow take most of the memory on purpose.";
  return finding;
}

}  // namespace gpuwhy
