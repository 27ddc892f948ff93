// Loops and checks that show in the order of a program's kernels, with or without its operators. Several actions
// depend on each: one removes it, and others cannot apply while it is there.
#pragma once

#include <vector>

#include "analysis/findings/program.hpp"
#include "analysis/plan/script.hpp"

namespace gpuwhy {

// The launches [first, last) of a script.
struct Run {
  std::size_t first = 0;
  std::size_t last = 0;
};

struct Token {
  Run model;           // from its first matmul to its last
  double rows = 0;     // in proportion to the tokens that the model was given
  bool opens = false;  // it reads the prompt
};

struct Generation {
  std::vector<Token> tokens;  // empty if the program generates none
  bool cached = true;
};

// A selection reads back how many elements pass, at most so many launches before it.
inline constexpr std::size_t kFurthestSelection = 4;

struct Patterns {
  Generation generation;
  std::vector<Run> nan_checks;           // of anomaly mode
  std::vector<Run> expert_loops;         // forward and backward
  double experts = 0;                    // that all forward loops ran
  std::vector<std::size_t> round_trips;  // copies of data that goes to the host and comes back
  // Whether sizes or branches wait for values from the GPU, again and again in a step.
  bool depends_on_data = false;
};

Patterns patterns_of(const Account& account, const Script& script, const Program& program);

}  // namespace gpuwhy
