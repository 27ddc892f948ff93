// XLA's compiled instructions as plain data, whether they came as a protobuf or as text. Names are spelled as in
// HLO text, without a leading %.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/collective.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::hlo {

// Readers refuse tuples, and calls of computations, that nest deeper.
inline constexpr int kDeepest = 32;

using Dims = std::vector<std::int64_t>;

struct Shape {
  std::string type;            // "bf16", "f8e4m3fn", "token" or "tuple"; empty if unknown
  Dims dims;                   // a dynamic one has its bound
  std::vector<Shape> members;  // of a tuple
};

struct Operand {
  std::string name;  // of the instruction that makes it
  Shape shape;       // may be left unknown inside a Computation, where the name finds it
};

struct DotDimensions {
  Dims lhs_contracting;
  Dims rhs_contracting;
  Dims lhs_batch;
  Dims rhs_batch;
};

// Of a convolution, or of a call of cuDNN's, whose labels are always those of the forward pass.
struct Convolution {
  std::string labels;  // dim_labels: "b01f_01io->b01f"
  Dims lhs_dilation;   // the window's lhs_dilate; empty for none
};

struct SourceFrame {
  std::string file;
  std::string function;
  int line = 0;
};

struct Metadata {
  std::string op_name;             // "jit(step)/transpose(jvp(Mlp))/Dense_0/dot_general"
  std::vector<SourceFrame> stack;  // outermost first; a lone source_file and source_line make one frame
};

struct Computation;

struct Instruction {
  std::string name;    // "fusion.12"
  std::string opcode;  // "fusion", "custom-call", "all-reduce-start"
  Shape shape;
  std::vector<Operand> operands;
  std::int64_t parameter = 0;  // the number of a `parameter`
  DotDimensions dot;           // of a `dot`; those of cuBLAS's calls are read from backend_config
  Convolution convolution;
  bool highest_precision = false;  // operand_precision={highest,highest}, which forbids TF32
  std::string custom_call_target;
  std::string backend_config;                              // JSON, or an MLIR dictionary; with no quotes around it
  std::vector<std::shared_ptr<const Computation>> called;  // calls=; those that are not at hand are left out
  std::vector<Dims> replica_groups;                        // where they are listed
  int group_size = 0;                                      // of one replica group; 0 if unknown
  Metadata metadata;
};

struct Computation {
  std::string name;
  std::vector<Instruction> instructions;  // each after its operands
  std::string root;                       // the name of its result; if empty, the last
};

// The FLOPs and bytes of one execution. Nothing for a collective, for control flow, and for a custom call that may do
// anything.
std::optional<StatedWork> work_of(const Instruction& instruction);

// Nothing unless it is a collective, or wraps one. `replica` picks the group whose ranks are named.
std::optional<Collective> collective_of(const Instruction& instruction, StringPool& names,
                                        std::optional<std::int64_t> replica = std::nullopt);

// Its operands as an operator's arguments, for Recording::inputs.
OperatorInputs inputs_of(const Instruction& instruction);

// What to call it in a report: JAX's primitive, such as "dot_general", or else its target or opcode.
std::string operator_name(const Instruction& instruction);

}  // namespace gpuwhy::hlo
