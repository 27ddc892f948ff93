// Sets a kind of work against the GPU's ceilings.
#pragma once

#include <optional>

#include "analysis/account/works.hpp"
#include "analysis/kernels/peaks.hpp"

namespace gpuwhy {

// A TFLOP/s is a thousand FLOPs a nanosecond, and a GB/s is a byte a nanosecond.
inline double math_ns(double flops, double tflops) { return flops / (tflops * 1e3); }

// Completes the work from its counters and its kernel's name: cost, category, pipe and evidence.
void settle_cost(Work& work, const Peaks& peaks);

// Tensor cores may do more math than the shapes need, to fill their tiles, but not less. Where the counters show far
// less, a kernel skips work, as for a sparse mask, and their figure is taken.
void check_against_counters(std::vector<Work>& works);

// The least time that each roof allows for all calls; 0 where the work or the roof is unknown.
struct Roofs {
  double reference_ns = 0;  // its FLOPs at the reference peak
  double math_ns = 0;       // its FLOPs on the pipe that they use
  double memory_ns = 0;

  double binding_ns() const { return math_ns > memory_ns ? math_ns : memory_ns; }
};
Roofs roofs_of(const Work& work, const Peaks& peaks);
// What this math takes at the reference peak, which must be known, or on its own pipe if that is faster.
double reference_ns(double flops, std::optional<Precision> pipe, const Peaks& peaks);

// The time that all its calls would take as good kernels on `pipe`, moving `byte_ratio` times their bytes.
// Unknown if the work or the GPU is.
std::optional<double> good_ns(const Work& work, const Peaks& peaks, Precision pipe, double byte_ratio = 1);

// Splits `own_ns` among the ledger's lines, in their order, each capped by the time left.
Ledger split_time(const Work& work, Nanoseconds own_ns, const Peaks& peaks);

}  // namespace gpuwhy
