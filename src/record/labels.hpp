// The record that ties launches to the program's code. records.hpp says how a record may grow.
//
// Each process has its own tables of frames, inputs and operators, to which its Labels records add. Positions in them
// count from 1, and 0 is none.
#pragma once

#include "record/records.hpp"

namespace gpuwhy::record {

// A Python frame, the call of a module, or a native frame.
struct StackFrame {
  std::uint32_t caller = 0;
  std::uint32_t file = 0;  // a name, as are the next two; of a native frame, the program or library
  std::uint32_t function = 0;
  std::uint32_t module = 0;    // its class
  std::uint32_t instance = 0;  // among the modules of that class, from 0
  std::uint32_t line = 0;
  std::uint64_t address = 0;  // of a native frame, as its file counts them
  static void fields(auto& r, auto& f) { f(r.caller, r.file, r.function, r.module, r.instance, r.line, r.address); }
};

// An operator's arguments, each a kind and then what the kind's comment lists.
using Operands = std::vector<std::int64_t>;
enum class OperandKind : std::uint8_t {
  other,
  tensor,    // element type, rank, sizes, strides
  tensors,   // count, element type, and the rank and sizes of each
  scalar,    // its value is left out
  integer,   // value
  flag,      // 0 or 1
  integers,  // count, values
  flags,     // count, values
};

// One call of an operator.
struct OperatorCall {
  std::uint32_t parent = 0;
  std::uint32_t name = 0;
  std::uint32_t inputs = 0;
  static void fields(auto& r, auto& f) { f(r.parent, r.name, r.inputs); }
};

// What a thread was running as it called into CUDA.
struct Origin {
  std::uint32_t frame = 0;          // the innermost one
  std::uint32_t forward_frame = 0;  // in a backward pass, where the forward pass made its node
  std::uint32_t op = 0;             // the innermost one
  static void fields(auto& r, auto& f) { f(r.frame, r.forward_frame, r.op); }
};

struct LabelledCall {
  std::uint32_t correlation = 0;
  Origin origin;
  static void fields(auto& r, auto& f) { f(r.correlation, r.origin); }
};

// A kernel that was launched while a CUDA graph was being captured.
struct CapturedKernel {
  std::uint32_t capture = 0;  // counts them
  std::uint32_t name = 0;
  std::array<std::uint32_t, 3> grid{};
  Origin origin;
  static void fields(auto& r, auto& f) { f(r.capture, r.name, r.grid, r.origin); }
};

inline constexpr Nanoseconds kSampleInterval = 2 * kMillisecond;  // or longer

// Where a Python thread was at some moment.
struct StackSample {
  Time time;
  std::uint32_t thread = 0;
  std::uint32_t frame = 0;
  static void fields(auto& r, auto& f) { f(r.time, r.thread, r.frame); }
};

struct Labels {
  static constexpr std::uint64_t kType = 12;
  std::uint32_t process = 0;
  std::vector<StackFrame> frames;
  std::vector<Operands> inputs;
  std::vector<OperatorCall> operators;
  std::vector<LabelledCall> calls;
  std::vector<CapturedKernel> captured;
  std::vector<StackSample> samples;
  static void fields(auto& r, auto& f) {
    f(r.process, r.frames, r.inputs, r.operators, r.calls, r.captured, r.samples);
  }
};

// Calls `change` with each field that holds a name.
void for_each_name(Labels& labels, auto&& change) {
  for (StackFrame& frame : labels.frames) {
    for (std::uint32_t* name : {&frame.file, &frame.function, &frame.module}) change(*name);
  }
  for (OperatorCall& op : labels.operators) change(op.name);
  for (CapturedKernel& kernel : labels.captured) change(kernel.name);
}

}  // namespace gpuwhy::record
