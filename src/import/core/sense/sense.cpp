#include "import/core/sense/sense.hpp"

#include "import/core/sense/counters.hpp"
#include "import/core/sense/events.hpp"
#include "import/core/sense/properties.hpp"
#include "import/core/sense/ranges.hpp"
#include "import/core/sense/streams.hpp"

namespace gpuwhy {

void check_sense(Recording& recording) {
  sense::Screen screen;
  sense::check_job(recording, screen);
  for (Gpu& gpu : recording.gpus) {
    sense::check_properties(gpu, screen);
    sense::check_counters(gpu, screen);
  }
  sense::check_events(recording, screen);
  sense::check_streams(recording);
  sense::check_ranges(recording);
  screen.warn(recording.warnings);
}

}  // namespace gpuwhy
