// What ran on a GPU, and what the host did meanwhile. One recording has one clock.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/string_pool.hpp"
#include "model/units.hpp"

namespace gpuwhy {

// A kernel's launch configuration. `grid` counts blocks (AMD: workgroups).
struct Geometry {
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  std::uint32_t registers = 0;  // per thread; 0 if not recorded
  std::uint32_t shared_bytes = 0;

  double blocks() const { return 1.0 * grid[0] * grid[1] * grid[2]; }
  double threads() const { return 1.0 * block[0] * block[1] * block[2]; }
  auto operator<=>(const Geometry&) const = default;
};

// Recordings store these by number, so new ones go at the end.
enum class EventKind : std::uint8_t { kernel, copy_to_device, copy_to_host, copy_peer, copy_on_device, memset };

struct GpuEvent {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::uint64_t bytes = 0;   // of a copy, a memset or a collective's message; 0 if not recorded
  NameId name = 0;           // demangled
  Index collective = kNone;  // into Recording::collectives, where the input says that it is one
  Index geometry = kNone;    // into Recording::geometries
  Index launch = kNone;      // into HostTimeline::calls; a graph launch owns many events
  std::uint32_t stream = 0;
  EventKind kind = EventKind::kernel;
  bool pageable = false;  // a copy from or to unpinned host memory
  bool in_graph = false;
  bool migration = false;  // of pages of unified memory, which the driver moves unasked
};

// A call into the CUDA or HIP API: a launch, a copy, a synchronization, an allocation.
struct HostCall {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  NameId name = 0;      // "cudaStreamSynchronize"
  Index range = kNone;  // the innermost HostRange around it
  std::uint32_t thread = 0;
  Index geometry = kNone;  // of the kernel
  NameId kernel = 0;       // that it launches, where the call itself names it
};

enum class RangeKind : std::uint8_t {
  op,          // a framework operator: aten::mm, a Triton kernel's launcher, an autograd node
  annotation,  // record_function or NVTX
  python,      // a stack frame: "train.py(12): forward"
  step,        // ProfilerStep#N, or gpuwhy.step()
};

struct HostRange {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  NameId name = 0;
  Index parent = kNone;  // the range around it on the same thread
  Index inputs = kNone;  // into Recording::inputs
  Index site = kNone;    // into Recording::sites; kNone if nothing is known of it
  std::uint32_t thread = 0;
  RangeKind kind = RangeKind::op;
  std::uint32_t sequence : 24 = 0;  // shared by an operator and the autograd node that it made; 0 if there is none
};

// Fits the framework's number into HostRange::sequence.
inline std::uint32_t to_sequence(std::optional<std::int64_t> number) {
  return number >= 0 ? *number % 0xFFFFFF + 1 : 0;
}

// One argument of an operator, as the framework recorded it.
struct Argument {
  std::string type;                                  // "float", "c10::BFloat16", "Scalar", "TensorList", ""
  std::vector<std::int64_t> dims;                    // empty for a scalar
  std::vector<std::int64_t> strides;                 // empty if not recorded
  std::vector<std::vector<std::int64_t>> list_dims;  // the members of a TensorList
  std::string list_type;                             // and their type, where recorded
  std::string value;                                 // of a non-tensor, where recorded: "True", "[1, 1]"
};
using OperatorInputs = std::vector<Argument>;

// The work of one call of an operator, where its compiler tells it: XLA's instructions, and Inductor's kernels.
struct StatedWork {
  enum class Math : std::uint8_t { none, matmul, convolution, attention };

  Math math = Math::none;
  std::optional<double> flops;  // of that math
  std::optional<double> bytes;
  std::optional<Precision> precision;               // of its operands
  std::optional<std::array<std::int64_t, 4>> bmnk;  // of a lone matmul: batch, m, n and k
  std::string shapes;                               // "[16384,768]x[768,50257]"
};

// Where a thread was at some moment.
struct HostSample {
  Nanoseconds time = 0;
  std::uint32_t thread = 0;
  Index site = kNone;
};

// The host side of one rank. `thread` values are distinct across its processes and mean nothing else.
struct HostTimeline {
  std::vector<HostCall> calls;
  std::vector<HostRange> ranges;
  std::vector<HostSample> samples;  // by thread, then by time
  // The last ranges may be labels, which `run` carries over from other steps. A label was not timed, and lasts from the
  // first call into CUDA that it made to the last.
  Index label_count = 0;
  // Labels whose call had other shapes than the labelled one, with the kernel time of that one.
  std::map<Index, Nanoseconds> unlike_labels;

  std::span<const HostRange> timed_ranges() const { return std::span(ranges).first(ranges.size() - label_count); }
};

// Orders the ranges by thread and start, then fills HostRange::parent and HostCall::range by nesting.
// Calls keep their positions, so GpuEvent::launch stays valid. Every importer of host ranges ends with this.
void nest(HostTimeline& host);

}  // namespace gpuwhy
