// From activity to work: the FLOPs and bytes that a kernel's counters imply.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "analysis/kernels/peaks.hpp"
#include "model/counters.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

// One kind of kernel, as far as it was measured.
struct MeasuredKind {
  std::string_view name;
  std::optional<double> call_ns;  // the mean running time of a call
  double total_ns = 0;
  KernelCounters* counters = nullptr;
};

// Fills in whichever of `flops`, `precision`, `dram_bytes` and `dram_active` the other counters imply, and leaves what
// was counted directly as it is. Returns warnings about what had to be assumed.
Warnings imply_costs(std::span<const MeasuredKind> kinds, const Peaks& peaks);

// Whether the tensor activity is more than what leaks in from neighbouring kernels.
bool uses_tensor_cores(const KernelCounters& counters);

}  // namespace gpuwhy
