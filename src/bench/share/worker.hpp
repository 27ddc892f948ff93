// The built-in loads of `bench share`, and the process that repeats one.
#pragma once

#include "bench/loads.hpp"

namespace gpuwhy::bench {

// A worker prepares its load, prints kReadyText and waits for a line on stdin. Then it prints kStepText after each
// step.
inline constexpr const char* kReadyText = "worker ready, FLOPs per step: ";
inline constexpr const char* kStepText = "worker made a step";

// Throws Error for a name that is no load's.
bool needs_blas(std::string_view load);

// Forward pass, backward pass and SGD update of a two-layer perceptron, in BF16. Its amount is the matmuls' FLOPs.
Load training_step(const Gpu& gpu);

}  // namespace gpuwhy::bench
