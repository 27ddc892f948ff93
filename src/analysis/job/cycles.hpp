// A profiler that repeats its schedule writes a file for each cycle. Those of one rank are one recording with pauses.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "model/recording.hpp"

namespace gpuwhy {

struct JoinedCycles {
  struct Source {
    const Recording* recording = nullptr;
    std::size_t input = 0;  // the position of its first file
  };
  std::vector<Source> sources;  // in the order of the inputs
  std::deque<Recording> made;   // those that join several; the others are the inputs themselves
};

JoinedCycles join_cycles(std::span<const Recording> recordings);

}  // namespace gpuwhy
