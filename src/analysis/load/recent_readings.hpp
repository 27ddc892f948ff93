#pragma once

#include <vector>

#include "model/reading.hpp"

namespace gpuwhy {

// The last few readings of a GPU, kept so that a verdict follows a change at once and yet does not flicker.
class RecentReadings {
 public:
  void add(const Reading& reading);
  void clear() { readings_.clear(); }

  // If work keeps coming and going, the mean of them all; otherwise of the latest that are alike.
  Reading typical() const;

 private:
  std::vector<Reading> readings_;  // oldest first, and all of one kind of work
};

}  // namespace gpuwhy
