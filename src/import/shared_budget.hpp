#pragma once

#include <cstddef>
#include <span>

#include "model/recording.hpp"

namespace gpuwhy {

// The room for readings and Xid incidents that all the inputs share. Sums and counts stay exact beyond it.
class SharedBudget {
 public:
  static constexpr std::size_t kReadings = 131'072;  // about 75 MB

  // Makes room for the last of the recordings. It must have been called for each of the others in turn.
  void admit(std::span<Recording> recordings);

 private:
  // A lone input is only counted, since its reader has a budget too and thinning copies every track.
  void thin(Recording& recording, bool shares);

  std::size_t track_limit_ = TelemetrySeries::kTrackLimit;
  std::size_t readings_ = 0;
  std::size_t incidents_ = 0;
};

}  // namespace gpuwhy
