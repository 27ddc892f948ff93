#pragma once

#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

// Labels the kernels of replayed graphs with the operators, shapes and sites that captured them, in the same input or
// another. An input that holds only captures is left without GPUs, if another replays graphs. Throws Error if nothing
// at all ran.
void lend_captures(std::vector<Recording>& recordings);

}  // namespace gpuwhy
