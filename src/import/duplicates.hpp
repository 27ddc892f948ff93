#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "model/recording.hpp"

namespace gpuwhy {

// Finds the inputs that hold nothing new.
class Duplicates {
 public:
  // True, with a warning in the original, if `next` repeats one of `kept`. Otherwise it must be appended to them.
  bool skip(Recording& next, std::span<Recording> kept);

 private:
  bool skip_trace(const Recording& next, std::span<Recording> kept);
  bool skip_log(Recording& next, std::span<Recording> kept);

  // Positions in `kept`.
  std::multimap<std::size_t, std::size_t> by_events_;
  std::map<std::string, std::size_t> by_readings_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_file_;  // and by readings
};

}  // namespace gpuwhy
