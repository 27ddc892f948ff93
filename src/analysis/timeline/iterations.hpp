// An iteration is one pass through a language model that serves requests or generates text.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/timeline/timeline.hpp"
#include "model/frameworks/engines.hpp"

namespace gpuwhy {

struct Iteration {
  Interval issued;  // by the host
  Batch batch;
  Interval time;            // on the GPU, with the idle time before it
  bool after_rest = false;  // no request was under way before it
};

// The events at positions [first, last) of a timeline, recorded without a pause during `time`.
struct Stretch {
  Index first = 0;
  Index last = 0;
  Interval time;
};

// Those that an engine announced, in order, and as yet without their `time`.
std::vector<Iteration> announced_iterations(const Timeline& timeline);
// Gives each step to the iteration that launched its work, and leaves out those that have none.
std::vector<Iteration> placed_in(const Timeline& timeline, std::span<const Iteration> announced,
                                 const std::vector<Interval>& steps);
// Those of a loop that generates tokens, from its kernels and their operators' shapes.
std::vector<Iteration> generated_iterations(const Timeline& timeline, std::span<const Stretch> stretches);

// The one that has the GPU at `time`, or null.
const Iteration* iteration_at(std::span<const Iteration> iterations, Nanoseconds time);

// A token is the best of the last matmul's scores, or of a draw from them, and is appended to those before it.
// `class_at` gives the KernelClass at each of `size` positions.
bool chooses_token(std::size_t at, std::size_t size, const auto& class_at) {
  constexpr std::size_t kFurthestAppend = 10;
  if (class_at(at).role != Role::argmax) return false;
  for (std::size_t i = at + 1; i < std::min(size, at + 1 + kFurthestAppend); ++i) {
    if (does_matrix_math(class_at(i).category)) return false;
    if (class_at(i).role == Role::concatenate) return true;
  }
  return false;
}

}  // namespace gpuwhy
