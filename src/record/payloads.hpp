// The record of what XLA and NCCL say of their work in NVTX payloads. records.hpp says how a record may grow.
//
// Each process has its own tables of instructions and exchanges, to which its Payloads records add. Positions in them
// count from 1, and 0 is none.
#pragma once

#include "record/records.hpp"

namespace gpuwhy::record {

// An instruction of XLA's, in its own words.
struct Instruction {
  std::string hlo;
  std::string called;    // the computations that it calls
  std::string operands;  // the start of each instruction that makes one, a line for each
  std::string callers;   // the Python frames that its whole module shares
  std::string sources;   // the tree of frames below those
  static void fields(auto& r, auto& f) { f(r.hlo, r.called, r.operands, r.callers, r.sources); }
};

struct NcclCall {
  std::string name;
  std::uint64_t communicator = 0;  // its hash, which earlier versions of NCCL do not give
  std::uint64_t bytes = 0;         // as NCCL gives them
  int peer = -1;
  static void fields(auto& r, auto& f) { f(r.name, r.communicator, r.bytes, r.peer); }
  auto operator<=>(const NcclCall&) const = default;
};

// The calls that NCCL launches together: one, or those of a group.
using Exchange = std::vector<NcclCall>;

// One that the process belongs to. Either part is 0 where NCCL did not tell it.
struct Communicator {
  std::uint64_t hash = 0;
  std::uint32_t ranks = 0;
  static void fields(auto& r, auto& f) { f(r.hash, r.ranks); }
  auto operator<=>(const Communicator&) const = default;
};

struct Payloads {
  static constexpr std::uint64_t kType = 13;
  std::uint32_t process = 0;
  std::vector<Instruction> instructions;
  std::vector<Exchange> exchanges;
  std::vector<Communicator> communicators;
  std::uint64_t lost_names = 0;     // ranges whose registered text was no longer at hand
  std::uint64_t lost_payloads = 0;  // ranges and nodes of graphs that went without theirs
  static void fields(auto& r, auto& f) {
    f(r.process, r.instructions, r.exchanges, r.communicators, r.lost_names, r.lost_payloads);
  }
};

}  // namespace gpuwhy::record
