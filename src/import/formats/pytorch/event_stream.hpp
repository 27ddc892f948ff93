#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "import/formats/pytorch/chunk_reader.hpp"
#include "import/formats/pytorch/event.hpp"

namespace gpuwhy::pytorch {

// What the text held besides sound events.
struct StreamSummary {
  std::int64_t mended = 0;
  std::int64_t lost = 0;  // pieces of text, each of which held any number of events
  std::size_t lost_bytes = 0;
  bool array_closed = false;
  bool ends_mid_event = false;
  bool events_after_array = false;  // as when two traces are joined with cat
  std::string trailer;              // the text after the array
};

using EventSink = std::function<void(std::span<const Event>)>;

// Parses the chunks on all cores. `sink` gets the events in the file's order, on one thread at a time.
// Throws LimitExceeded.
StreamSummary stream_events(ChunkReader& reader, const EventSink& sink);

}  // namespace gpuwhy::pytorch
