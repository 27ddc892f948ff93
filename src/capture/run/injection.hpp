// How the injected library gets into the program.
#pragma once

#include <optional>
#include <string>

#include "capture/run/child.hpp"

namespace gpuwhy::run {

struct Obstacle {
  std::string cause;
  std::string remedy;
};

// Why programs started from here cannot be traced, or nothing if they can.
std::optional<Obstacle> obstacle_to_injection();

// The variables that make every process of `program` that starts CUDA load the library and call `socket`.
Variables injection_variables(const std::string& program, const std::string& socket, bool with_agent);

// Keeps a profiler around gpuwhy, or another gpuwhy, from loading its library when a helper starts CUDA.
void refuse_injection();

}  // namespace gpuwhy::run
